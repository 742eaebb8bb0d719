/* parser.h: what the two halves of the parser share. parser.c reads blocks, and pipeline.c what
 * stands inside an action. */
#pragma once

#include "lang/gotemplate/lexer.h"
#include "lang/gotemplate/tree.h"

/* Of the template being defined. */
typedef struct {
    size_t first_variable, slot_count, loops;
} cv_gt_scope;

typedef struct {
    cv_arena *arena;
    const cv_source *source;
    cv_err *err;
    cv_gt_lexer lexer;
    cv_gt_token token; /* the next one */
    size_t nesting;
    CV_VEC(cv_str) variables;
    cv_gt_scope scope;
    CV_VEC(cv_gt_definition *) definitions;
    cv_table names; /* of the definitions */
} cv_gt_parser;

#define cv_gt_refuse(parser, at, ...)                                                              \
    cv_fail_at((parser)->err, cv_source_pos((parser)->source, at), __VA_ARGS__)

/* Returns the token that it passes. */
cv_gt_token cv_gt_advance(cv_gt_parser *parser);
/* Passes the next token if it is that word, mark or "}}". */
bool cv_gt_accept(cv_gt_parser *parser, const char *text);
bool cv_gt_expect(cv_gt_parser *parser, const char *text, const char *context);
void cv_gt_unexpected(cv_gt_parser *parser, const char *context);
/* After true, take one from nesting on the way out. */
bool cv_gt_nest(cv_gt_parser *parser);
/* Returns its slot. */
size_t cv_gt_declare(cv_gt_parser *parser, cv_str name);

bool cv_gt_parse_string(cv_gt_parser *parser, const char *context, cv_str *out);
/* Reads through end, which is "}}" or ")". context is for messages; "range" allows two variables.
 */
bool cv_gt_parse_pipeline(cv_gt_parser *parser, const char *context, const char *end,
                          cv_gt_pipeline **out);
