/* Filter expressions, with the checks of their types that RFC 9535 asks for. */
#include "lang/jsonpath/parser.h"

#include <ctype.h>

typedef struct {
    const char *name;
    jp_operator op;
    unsigned arity;
    bool takes_query;
} function;

static const function functions[] = {
    {"length", JP_LENGTH, 1, false}, {"count", JP_COUNT, 1, true},    {"value", JP_VALUE, 1, true},
    {"match", JP_MATCH, 2, false},   {"search", JP_SEARCH, 2, false},
};

static const struct {
    const char *token;
    jp_operator op;
} comparisons[] = {
    {"==", JP_EQUAL}, {"!=", JP_NOT_EQUAL},        {"<=", JP_LESS_OR_EQUAL},
    {"<", JP_LESS},   {">=", JP_GREATER_OR_EQUAL}, {">", JP_GREATER},
};

static bool parse_operand(jp_parser *p, jp_expr **out);

static jp_expr *new_expr(jp_parser *p, jp_operator op, jp_expr *operands) {
    jp_expr *expr = CV_ARENA_NEW(p->arena, jp_expr);
    *expr = (jp_expr){op, operands ? operands->offset : p->at, operands};
    return expr;
}

static bool go_deeper(jp_parser *p) {
    return ++p->depth <= CV_JSONPATH_MAX_NESTING ||
           jp_fail_at(p, p->at, "nested deeper than the limit of %d levels",
                      CV_JSONPATH_MAX_NESTING);
}

static bool check_value(jp_parser *p, const jp_expr *expr) {
    if (expr->op == JP_QUERY && expr->query.rest)
        return jp_fail_at(p, expr->offset, "one value is needed here, but this path can find many");
    return expr->op <= JP_VALUE ||
           jp_fail_at(p, expr->offset, "a value is needed here, but this is a test");
}

static bool check_test(jp_parser *p, const jp_expr *expr) {
    return expr->op == JP_QUERY || expr->op > JP_VALUE ||
           jp_fail_at(p, expr->offset, "this value must be compared with something");
}

static void drop_patterns(void *object) {
    jp_patterns *patterns = object;
    cv_regex_cache_drop(&patterns->cache);
    cv_buf_drop(&patterns->translated);
}

static bool prepare_pattern(jp_parser *p, jp_expr *call, jp_expr *pattern) {
    if (pattern->op != JP_LITERAL) {
        call->patterns = CV_ARENA_NEW(p->arena, jp_patterns);
        cv_arena_defer(p->arena, drop_patterns, call->patterns);
        return true;
    }
    CV_AUTO(cv_buf) translated = {0};
    if (!yyjson_is_str(&pattern->literal) ||
        !cv_iregexp_translate(cv_json_str(&pattern->literal), &translated))
        return !p->refuses_bad_patterns ||
               jp_fail_at(p, pattern->offset,
                          "the pattern is not an I-Regexp (RFC 9485), which has no \\d, \\w, \\s, "
                          "(?…) or lazy repeats");
    if (!cv_regex_compile(cv_buf_str(&translated), jp_regex_options(call), &call->regex, p->err))
        return jp_fail_at(p, pattern->offset, "%s", p->err->text);
    cv_arena_defer(p->arena, cv_regex_free, call->regex);
    return true;
}

static bool parse_argument(jp_parser *p, const function *called, jp_expr **out) {
    jp_skip_blanks(p);
    if (!parse_operand(p, out))
        return false;
    jp_skip_blanks(p);
    if (!called->takes_query)
        return check_value(p, *out);
    return (*out)->op == JP_QUERY ||
           jp_fail_at(p, (*out)->offset, "%s() takes a path", called->name);
}

static bool parse_call(jp_parser *p, cv_str name, jp_expr *call) {
    const function *called = functions;
    while (!cv_str_is(name, called->name))
        if (++called == functions + CV_COUNT(functions))
            return jp_fail_at(p, call->offset,
                              "unknown function '%.*s'; there are length, count, value, match and "
                              "search",
                              CV_FMT(name));
    call->op = called->op;
    if (!go_deeper(p) || !parse_argument(p, called, &call->operands))
        return false;
    if (called->arity == 2) {
        if (!jp_take(p, ","))
            return cv_jsonpath_expected(p, "',' and a pattern");
        if (!parse_argument(p, called, &call->operands->next) ||
            !prepare_pattern(p, call, call->operands->next))
            return false;
    }
    p->depth--;
    return jp_take(p, ")") || cv_jsonpath_expected(p, "')'");
}

/* A number, a keyword or a call. */
static bool parse_word(jp_parser *p, jp_expr *expr) {
    cv_str word = {p->text + p->at, 0};
    while (isalnum((unsigned char)jp_peek(p)) || (jp_peek(p) && strchr("_+-.", jp_peek(p))))
        p->at++, word.len++;
    if (word.len == 0)
        return cv_jsonpath_expected(p, "a path, a value or a function");
    if (jp_take(p, "("))
        return parse_call(p, word, expr);
    if (cv_json_is_number_text(word))
        expr->literal = cv_json_number(word);
    else if (cv_str_is(word, "true") || cv_str_is(word, "false"))
        expr->literal = cv_json_bool(word.ptr[0] == 't');
    else if (cv_str_is(word, "null"))
        expr->literal = cv_json_null();
    else
        return jp_fail_at(p, expr->offset,
                          "'%.*s' is not a value; a field starts with '@.', and text is quoted",
                          CV_FMT(word));
    return true;
}

static bool parse_operand(jp_parser *p, jp_expr **out) {
    jp_expr *expr = *out = new_expr(p, JP_LITERAL, NULL);
    if (jp_peek(p) == '@' || jp_peek(p) == '$') {
        expr->op = JP_QUERY;
        return cv_jsonpath_parse_query(p, &expr->query);
    }
    if (jp_peek(p) != '\'' && jp_peek(p) != '"')
        return parse_word(p, expr);
    cv_str text;
    if (!cv_jsonpath_parse_string(p, &text))
        return false;
    expr->literal = cv_json_string(text);
    return true;
}

/* Or an operand that is a test on its own. */
static bool parse_comparison(jp_parser *p, jp_expr **out) {
    if (!parse_operand(p, out))
        return false;
    jp_expr *left = *out;
    jp_skip_blanks(p);
    for (size_t i = 0; i < CV_COUNT(comparisons); i++) {
        if (!jp_take(p, comparisons[i].token))
            continue;
        jp_skip_blanks(p);
        *out = new_expr(p, comparisons[i].op, left);
        return check_value(p, left) && parse_operand(p, &left->next) && check_value(p, left->next);
    }
    if (jp_peek(p) == '=')
        return jp_fail_at(p, p->at, "compare with '==', or find a pattern with search()");
    return check_test(p, left);
}

static bool parse_basic(jp_parser *p, jp_expr **out) {
    if (jp_take(p, "!")) {
        *out = new_expr(p, JP_NOT, NULL);
        out = &(*out)->operands;
        jp_skip_blanks(p);
        if (jp_peek(p) != '(')
            return parse_operand(p, out) && check_test(p, *out);
    }
    if (!jp_take(p, "("))
        return parse_comparison(p, out);
    return cv_jsonpath_parse_test(p, out) && (jp_take(p, ")") || cv_jsonpath_expected(p, "')'"));
}

/* The operands are a list, so a long chain is not a deep tree. */
static bool parse_chain(jp_parser *p, jp_operator op, jp_expr **out) {
    jp_expr *first = NULL, **tail = &first;
    do {
        jp_skip_blanks(p);
        if (!(op == JP_OR ? parse_chain(p, JP_AND, tail) : parse_basic(p, tail)))
            return false;
        tail = &(*tail)->next;
        jp_skip_blanks(p);
    } while (jp_take(p, op == JP_OR ? "||" : "&&"));
    *out = first->next ? new_expr(p, op, first) : first;
    return true;
}

bool cv_jsonpath_parse_test(jp_parser *p, jp_expr **out) {
    if (!go_deeper(p) || !parse_chain(p, JP_OR, out))
        return false;
    p->depth--;
    return true;
}
