/* handlebars.h: Handlebars as handlebars-rust 6 reads it, with no HTML escaping.
 * A compiled template lives in its arena; use it from one thread. */
#pragma once

#include "codec/json.h"
#include "lang/limit.h"

enum {
    CV_HANDLEBARS_MAX_DEPTH = 256, /* of blocks, 'else if's and subexpressions together */
    CV_HANDLEBARS_MAX_ROUNDS = CV_LIMIT(20000000, 2000), /* of every 'each' in one rendering */
};
#define CV_HANDLEBARS_MAX_BYTES CV_LIMIT(CV_RECORD_MAX_BYTES, CV_MIB)

typedef struct cv_handlebars cv_handlebars;

/* A member of the top-level context, so that no document has to be built around a record. */
typedef struct {
    cv_str name;
    yyjson_val *value;
} cv_binding;

typedef struct {
    /* The context is root if there is one, and else an object of these bindings. */
    yyjson_val *root;
    const cv_binding *bindings;
    size_t binding_count;
    /* Prints 2.50 as 2.5 and 1e3 as 1000.0, in place of the text that the number came with. */
    bool shortest_numbers;
    /* If set, it appends the text of each {{x}}, also an empty one. {{{x}}} bypasses it. */
    bool (*escape)(void *context, cv_str text, cv_buf *out, cv_err *err);
    void *escape_context;
} cv_render;

/* An unknown helper is an error here, not when rendering. */
bool cv_handlebars_compile(cv_arena *arena, const cv_source *source, const cv_handlebars **out,
                           cv_err *err);
/* Appends to out, which on failure may hold a part of the text. */
bool cv_handlebars_render(const cv_handlebars *template, const cv_render *render, cv_buf *out,
                          cv_err *err);
/* The same, as a JSON string. */
bool cv_handlebars_render_json(const cv_handlebars *template, const cv_render *render, cv_buf *out,
                               cv_err *err);

/* Whether it has no tags. */
bool cv_handlebars_is_constant(const cv_handlebars *template);
/* Whether it is one {{a.b.0}}, with at most white space around it. */
bool cv_handlebars_is_lone_path(const cv_handlebars *template);
/* A lone path's value, found by splitting it on dots. NULL for a miss or any other template. */
yyjson_val *cv_handlebars_lone_value(const cv_handlebars *template, const cv_render *render);
