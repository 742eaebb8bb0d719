/* parser.h: what the parsers of queries and of filters share. */
#pragma once

#include "lang/jsonpath/tree.h"

typedef struct {
    cv_arena *arena;
    const cv_source *source;
    cv_err *err;
    const char *text; /* a copy in the arena, with a NUL after it */
    size_t at;
    unsigned depth, segments;
    bool refuses_bad_patterns;
} jp_parser;

#define jp_fail_at(p, offset, ...)                                                                 \
    cv_fail_at((p)->err, cv_source_pos((p)->source, offset), __VA_ARGS__)

static inline char jp_peek(const jp_parser *p) {
    return p->text[p->at];
}

static inline bool jp_take(jp_parser *p, const char *token) {
    size_t len = strlen(token);
    bool found = strncmp(p->text + p->at, token, len) == 0;
    p->at += found ? len : 0;
    return found;
}

static inline void jp_skip_blanks(jp_parser *p) {
    p->at += strspn(p->text + p->at, " \t\r\n");
}

/* Fails with "expected WHAT", and what is there instead. */
bool cv_jsonpath_expected(jp_parser *p, const char *what);
/* Each starts at the first character of what it parses: a quote, '$' or '@', an expression. */
bool cv_jsonpath_parse_string(jp_parser *p, cv_str *out);
bool cv_jsonpath_parse_query(jp_parser *p, jp_query *out);
bool cv_jsonpath_parse_test(jp_parser *p, jp_expr **out);
