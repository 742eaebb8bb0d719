/* Reads what stands inside an action: declarations, commands and their operands. */
#include "lang/go/strconv.h"
#include "lang/go/strings.h"
#include "lang/gotemplate/parser.h"

static bool next_is(const cv_gt_parser *p, const char *text) {
    return cv_str_is(p->token.text, text);
}

static size_t find_variable(const cv_gt_parser *p, cv_str name) {
    for (size_t i = p->variables.count; i > p->scope.first_variable; i--)
        if (cv_str_eq(p->variables.at[i - 1], name))
            return i - 1 - p->scope.first_variable;
    return CV_NOT_FOUND;
}

bool cv_gt_parse_string(cv_gt_parser *p, const char *context, cv_str *out) {
    if (p->token.kind != CV_GT_TOKEN_QUOTED || p->token.text.ptr[0] == '\'') {
        cv_gt_unexpected(p, context);
        return false;
    }
    CV_AUTO(cv_buf) text = {0};
    cv_gt_token token = cv_gt_advance(p);
    if (!cv_go_unquote(token.text, &text))
        return cv_gt_refuse(p, token.at, "bad escape in %.*s", CV_FMT(token.text));
    *out = (cv_str){cv_arena_str(p->arena, cv_buf_str(&text)), text.len};
    return true;
}

static bool parse_quoted(cv_gt_parser *p, cv_gt_value *out) {
    *out = cv_gt_string(CV_STR(""));
    if (p->token.text.ptr[0] != '\'')
        return cv_gt_parse_string(p, "operand", &out->text);
    cv_gt_token token = cv_gt_advance(p);
    cv_str rest = cv_str_from(token.text, 1);
    int32_t rune = 0;
    bool is_byte = false;
    if (!cv_go_unquote_char(&rest, '\'', &rune, &is_byte) || rest.len != 1)
        return cv_gt_refuse(p, token.at, "malformed character constant: %.*s", CV_FMT(token.text));
    *out = cv_gt_int(rune);
    return true;
}

static bool parse_number(cv_gt_parser *p, cv_gt_value *out) {
    cv_gt_token token = cv_gt_advance(p);
    *out = cv_gt_int(0);
    cv_go_parsed problem = cv_go_parse_int(token.text, 0, 64, &out->integer);
    if (problem && cv_go_index_any(token.text, CV_STR(".eEpP")) != CV_NOT_FOUND) {
        *out = cv_gt_float(0);
        problem = cv_go_parse_float(token.text, &out->number);
    }
    return !problem || cv_gt_refuse(p, token.at, "bad number %.*s: %s", CV_FMT(token.text),
                                    cv_go_parse_problem(problem));
}

static bool parse_word(cv_gt_parser *p, cv_gt_term *term) {
    cv_str word = cv_gt_advance(p).text;
    if (cv_str_is(word, "true") || cv_str_is(word, "false") || cv_str_is(word, "nil")) {
        term->literal = word.ptr[0] == 'n' ? cv_gt_nil() : cv_gt_bool(word.ptr[0] == 't');
        return true;
    }
    term->kind = CV_GT_TERM_FUNCTION;
    term->function = cv_gt_find_function(word);
    if (cv_gt_is_refused(word))
        return cv_gt_refuse(p, term->at,
                            "function \"%.*s\" is not supported: templates get no keys, "
                            "certificates, passwords, ciphers or DNS",
                            CV_FMT(word));
    return term->function ||
           cv_gt_refuse(p, term->at, "function \"%.*s\" not defined", CV_FMT(word));
}

static bool parse_parenthesised(cv_gt_parser *p, cv_gt_term *term) {
    cv_gt_pipeline *inner = NULL;
    if (!cv_gt_expect(p, "(", "operand") || !cv_gt_nest(p) ||
        !cv_gt_parse_pipeline(p, "parenthesized pipeline", ")", &inner))
        return false;
    p->nesting--;
    term->kind = CV_GT_TERM_PIPELINE;
    term->pipeline = inner;
    return true;
}

static bool parse_base(cv_gt_parser *p, cv_gt_term *term) {
    cv_str text = p->token.text;
    switch (p->token.kind) {
    case CV_GT_TOKEN_FIELD:
        term->kind = CV_GT_TERM_DOT;
        p->token.after_space = false;
        cv_gt_accept(p, ".");
        return true;
    case CV_GT_TOKEN_VARIABLE:
        term->kind = CV_GT_TERM_VARIABLE;
        term->slot = find_variable(p, cv_gt_advance(p).text);
        return term->slot != CV_NOT_FOUND ||
               cv_gt_refuse(p, term->at, "undefined variable \"%.*s\"", CV_FMT(text));
    case CV_GT_TOKEN_WORD:
        return parse_word(p, term);
    case CV_GT_TOKEN_NUMBER:
        return parse_number(p, &term->literal);
    case CV_GT_TOKEN_QUOTED:
        return parse_quoted(p, &term->literal);
    default:
        return parse_parenthesised(p, term);
    }
}

static cv_gt_field *new_field(cv_gt_parser *p, cv_str name, size_t at) {
    cv_gt_field *field = CV_ARENA_NEW(p->arena, cv_gt_field);
    *field = (cv_gt_field){name, at};
    return field;
}

static bool parse_term(cv_gt_parser *p, cv_gt_term *term) {
    bool lone_dot = next_is(p, ".");
    term->at = p->token.at;
    if (!parse_base(p, term))
        return false;
    if (lone_dot || term->kind == CV_GT_TERM_LITERAL)
        return true;
    for (cv_gt_field **last = &term->fields;
         p->token.kind == CV_GT_TOKEN_FIELD && !p->token.after_space && !next_is(p, ".");
         last = &(*last)->next) {
        cv_gt_token token = cv_gt_advance(p);
        *last = new_field(p, cv_str_from(token.text, 1), token.at);
    }
    return true;
}

static bool ends_command(const cv_gt_parser *p) {
    return next_is(p, "|") || next_is(p, ")") || next_is(p, "}}");
}

static bool parse_command(cv_gt_parser *p, cv_gt_command *command) {
    cv_gt_term **last = &command->head;
    do {
        *last = CV_ARENA_NEW(p->arena, cv_gt_term);
        if (!parse_term(p, *last))
            return false;
        last = &(*last)->next;
        if (!ends_command(p) && !p->token.after_space) {
            cv_gt_unexpected(p, "operand");
            return false;
        }
    } while (!ends_command(p));
    return true;
}

static unsigned facts_of(const cv_gt_term *head) {
    if (head->kind == CV_GT_TERM_PIPELINE && !head->fields)
        return head->pipeline->facts;
    if (head->kind != CV_GT_TERM_FUNCTION || head->fields)
        return 0;
    const char *name = head->function->name;
    return strcmp(name, "urlquery") == 0 ? CV_GT_FROM_URLQUERY
           : strcmp(name, "raw") == 0    ? CV_GT_FROM_RAW
                                         : 0;
}

static bool parse_commands(cv_gt_parser *p, const char *end, cv_gt_pipeline *pipeline) {
    cv_gt_command **last = &pipeline->commands;
    do {
        *last = CV_ARENA_NEW(p->arena, cv_gt_command);
        if (!parse_command(p, *last))
            return false;
        const cv_gt_term *head = (*last)->head;
        if (*last != pipeline->commands && head->kind <= CV_GT_TERM_DOT && !head->fields)
            return cv_gt_refuse(p, head->at, "only a function can follow '|'");
        pipeline->facts = facts_of(head);
        last = &(*last)->next;
    } while (cv_gt_accept(p, "|") && !next_is(p, end));
    return true;
}

static bool starts_declaration(const cv_gt_parser *p) {
    cv_gt_lexer ahead = p->lexer;
    if (p->token.kind != CV_GT_TOKEN_VARIABLE)
        return false;
    cv_str after = cv_gt_next_token(&ahead).text;
    return cv_str_is(after, ":=") || cv_str_is(after, "=") || cv_str_is(after, ",");
}

bool cv_gt_parse_pipeline(cv_gt_parser *p, const char *context, const char *end,
                          cv_gt_pipeline **out) {
    cv_gt_pipeline *pipeline = *out = CV_ARENA_NEW(p->arena, cv_gt_pipeline);
    cv_gt_token names[2];
    size_t count = 0;
    if (starts_declaration(p)) {
        names[count++] = cv_gt_advance(p);
        if (strcmp(context, "range") == 0 && cv_gt_accept(p, ",")) {
            if (p->token.kind != CV_GT_TOKEN_VARIABLE)
                return cv_gt_refuse(p, p->token.at, "range can only initialize variables");
            names[count++] = cv_gt_advance(p);
        }
    }
    bool assigns = count && cv_gt_accept(p, "=");
    if (count && !assigns && !cv_gt_expect(p, ":=", context))
        return false;
    if (next_is(p, end))
        return cv_gt_refuse(p, p->token.at, "missing value for %s", context);
    if (!parse_commands(p, end, pipeline) || !cv_gt_expect(p, end, context))
        return false;
    for (size_t i = 0; i < count; i++) {
        size_t slot = assigns ? find_variable(p, names[i].text) : CV_NOT_FOUND;
        if (assigns && slot == CV_NOT_FOUND)
            pipeline->undeclared = new_field(p, names[i].text, names[i].at);
        pipeline->slots[i] = slot == CV_NOT_FOUND ? cv_gt_declare(p, names[i].text) : slot;
    }
    pipeline->slot_count = count;
    return true;
}
