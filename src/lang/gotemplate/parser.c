/* Reads text, blocks and definitions. */
#include "lang/gotemplate/parser.h"

#include "lang/go/strings.h"

cv_gt_token cv_gt_advance(cv_gt_parser *p) {
    cv_gt_token passed = p->token;
    p->token = cv_gt_next_token(&p->lexer);
    return passed;
}

bool cv_gt_accept(cv_gt_parser *p, const char *text) {
    bool found = p->token.kind > CV_GT_TOKEN_TEXT && cv_str_is(p->token.text, text);
    if (found)
        cv_gt_advance(p);
    return found;
}

void cv_gt_unexpected(cv_gt_parser *p, const char *context) {
    cv_pos pos = cv_source_pos(p->source, p->token.at);
    if (p->token.kind == CV_GT_TOKEN_ERROR)
        cv_err_set(p->err, pos, "%.*s", CV_FMT(p->token.text));
    else
        cv_err_set(p->err, pos, "unexpected '%.*s' in %s", CV_FMT(p->token.text), context);
}

bool cv_gt_expect(cv_gt_parser *p, const char *text, const char *context) {
    if (cv_gt_accept(p, text))
        return true;
    cv_gt_unexpected(p, context);
    return false;
}

bool cv_gt_nest(cv_gt_parser *p) {
    return ++p->nesting <= CV_GT_MAX_NESTING ||
           cv_gt_refuse(p, p->token.at, "nested past the limit of %d levels", CV_GT_MAX_NESTING);
}

size_t cv_gt_declare(cv_gt_parser *p, cv_str name) {
    size_t slot = p->variables.count - p->scope.first_variable;
    CV_PUSH(p->variables, name);
    p->scope.slot_count = CV_MAX(p->scope.slot_count, slot + 1);
    return slot;
}

static bool parse_list(cv_gt_parser *p, cv_gt_statement **out);

/* A list inside a block. Its variables end with it. */
static bool parse_body(cv_gt_parser *p, cv_gt_statement **out) {
    size_t variables = p->variables.count;
    if (!cv_gt_nest(p) || !parse_list(p, out))
        return false;
    p->nesting--;
    p->variables.count = variables;
    return true;
}

static bool parse_end(cv_gt_parser *p, const char *keyword, size_t block_at) {
    if (p->token.kind == CV_GT_TOKEN_END)
        return cv_gt_refuse(p, block_at, "this {{%s}} has no {{end}}", keyword);
    return cv_gt_expect(p, "end", keyword) && cv_gt_expect(p, "}}", "end");
}

static bool parse_control(cv_gt_parser *p, const char *keyword, cv_gt_statement *first) {
    size_t variables = p->variables.count;
    bool loops = first->kind == CV_GT_RANGE;
    for (cv_gt_statement *branch = first;; branch = branch->else_if) {
        p->scope.loops += loops;
        if (!cv_gt_parse_pipeline(p, keyword, "}}", &branch->pipeline) ||
            !parse_body(p, &branch->body))
            return false;
        p->scope.loops -= loops;
        if (!cv_gt_accept(p, "else"))
            break;
        if (loops || !cv_gt_accept(p, keyword)) {
            if (!cv_gt_expect(p, "}}", "else") || !parse_body(p, &branch->otherwise))
                return false;
            break;
        }
        branch->else_if = CV_ARENA_NEW(p->arena, cv_gt_statement);
        *branch->else_if = (cv_gt_statement){first->kind, p->token.at};
    }
    p->variables.count = variables;
    return parse_end(p, keyword, first->at);
}

/* A template may be called before it is defined, so its first mention makes it. */
static cv_gt_definition *parse_template_name(cv_gt_parser *p, const char *keyword) {
    cv_str name;
    if (!cv_gt_parse_string(p, keyword, &name))
        return NULL;
    uint64_t hash = cv_hash(name, 0), *known = cv_table_find(&p->names, hash);
    if (known)
        return p->definitions.at[*known];
    cv_gt_definition *definition = CV_ARENA_NEW(p->arena, cv_gt_definition);
    definition->name = name;
    cv_table_put(&p->names, hash, p->definitions.count);
    CV_PUSH(p->definitions, definition);
    return definition;
}

static bool is_blank(const cv_gt_statement *list) {
    while (list && list->kind == CV_GT_TEXT && !cv_go_trim_space(list->text).len)
        list = list->next;
    return !list;
}

static bool parse_definition(cv_gt_parser *p, const char *keyword, size_t at,
                             cv_gt_definition *definition) {
    cv_gt_scope outer = p->scope;
    cv_gt_statement *body = NULL;
    p->scope = (cv_gt_scope){.first_variable = p->variables.count};
    cv_gt_declare(p, CV_STR("$"));
    if (!parse_body(p, &body) || !parse_end(p, keyword, at))
        return false;
    if (is_blank(definition->body))
        *definition = (cv_gt_definition){definition->name, true, p->scope.slot_count, body};
    else if (!is_blank(body))
        return cv_gt_refuse(p, at, "multiple definition of template \"%.*s\"",
                            CV_FMT(definition->name));
    p->variables.count = p->scope.first_variable;
    p->scope = outer;
    return true;
}

static bool parse_define(cv_gt_parser *p, size_t at) {
    if (p->nesting)
        return cv_gt_refuse(p, at, "{{define}} must be at the top level");
    cv_gt_definition *definition = parse_template_name(p, "define");
    return definition && cv_gt_expect(p, "}}", "define") &&
           parse_definition(p, "define", at, definition);
}

static bool parse_call(cv_gt_parser *p, const char *keyword, cv_gt_statement *statement) {
    bool defines = strcmp(keyword, "block") == 0;
    cv_gt_definition *callee = parse_template_name(p, keyword);
    statement->callee = callee;
    if (callee && !defines && cv_gt_accept(p, "}}"))
        return true;
    return callee && cv_gt_parse_pipeline(p, keyword, "}}", &statement->pipeline) &&
           (!defines || parse_definition(p, keyword, statement->at, callee));
}

static bool parse_jump(cv_gt_parser *p, const char *keyword, cv_gt_statement *statement) {
    if (!p->scope.loops)
        return cv_gt_refuse(p, statement->at, "{{%s}} outside {{range}}", keyword);
    return cv_gt_expect(p, "}}", keyword);
}

static bool parse_action(cv_gt_parser *p, cv_gt_statement *statement) {
    static const struct {
        const char *word;
        cv_gt_statement_kind kind;
        bool (*parse)(cv_gt_parser *, const char *keyword, cv_gt_statement *);
    } keywords[] = {
        {"if", CV_GT_IF, parse_control},          {"with", CV_GT_WITH, parse_control},
        {"range", CV_GT_RANGE, parse_control},    {"template", CV_GT_CALL, parse_call},
        {"block", CV_GT_CALL, parse_call},        {"break", CV_GT_BREAK, parse_jump},
        {"continue", CV_GT_CONTINUE, parse_jump},
    };
    for (size_t i = 0; i < CV_COUNT(keywords); i++) {
        if (cv_gt_accept(p, keywords[i].word)) {
            statement->kind = keywords[i].kind;
            return keywords[i].parse(p, keywords[i].word, statement);
        }
    }
    statement->kind = CV_GT_ACTION;
    return cv_gt_parse_pipeline(p, "command", "}}", &statement->pipeline);
}

/* Stops at the end of the source, or with `end` or `else` as the next token. */
static bool parse_list(cv_gt_parser *p, cv_gt_statement **out) {
    while (p->token.kind != CV_GT_TOKEN_END) {
        if (p->token.kind == CV_GT_TOKEN_ERROR)
            return cv_gt_expect(p, "{{", "text");
        cv_gt_token first = cv_gt_advance(p);
        bool is_action = first.kind == CV_GT_TOKEN_OPEN;
        if (is_action && (cv_str_is(p->token.text, "end") || cv_str_is(p->token.text, "else")))
            return true;
        if (is_action && cv_gt_accept(p, "define")) {
            if (!parse_define(p, first.at))
                return false;
            continue;
        }
        *out = CV_ARENA_NEW(p->arena, cv_gt_statement);
        **out = (cv_gt_statement){CV_GT_TEXT, first.at, first.text};
        if (is_action && !parse_action(p, *out))
            return false;
        out = &(*out)->next;
    }
    return true;
}

bool cv_gt_compile(cv_arena *arena, const cv_source *source, const cv_gt_template **out,
                   cv_err *err) {
    cv_gt_template *template = CV_ARENA_NEW(arena, cv_gt_template);
    template->source = *source;
    template->source.text.ptr = cv_arena_str(arena, source->text);
    cv_gt_parser p = {arena, &template->source, err, {template->source.text}};
    cv_gt_declare(&p, CV_STR("$"));
    cv_gt_advance(&p);
    bool ok = parse_list(&p, &template->main.body) &&
              (p.token.kind == CV_GT_TOKEN_END ||
               cv_gt_refuse(&p, p.token.at, "unexpected {{%.*s}}", CV_FMT(p.token.text)));
    template->main.slot_count = p.scope.slot_count;
    free(p.variables.at);
    free(p.definitions.at);
    cv_table_drop(&p.names);
    if (ok)
        *out = template;
    return ok;
}
