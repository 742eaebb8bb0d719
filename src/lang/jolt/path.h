/* path.h: Jolt's dotted paths, and the references in them to what the walk has matched. */
#pragma once

#include "lang/jolt/operation.h"

/* A key of the input that a key of the spec has matched. */
typedef struct {
    cv_str key;
    const cv_str *captures; /* what its stars took */
    size_t capture_count;
    size_t matches_below; /* so far, for [#n] */
} jolt_match;

/* One level of the walk down the spec. They are linked on the C stack. */
typedef struct jolt_level {
    const struct jolt_level *up;
    jolt_match *match;
    yyjson_val **slot; /* the value there */
} jolt_level;

/* The document is the first two levels, both with the key "root". */
typedef struct {
    jolt_match matches[2];
    jolt_level levels[2];
} jolt_top;

static inline const jolt_level *jolt_start_at(jolt_top *top, yyjson_val **document) {
    top->matches[0] = top->matches[1] = (jolt_match){CV_STR("root")};
    top->levels[0] = (jolt_level){NULL, &top->matches[0], document};
    top->levels[1] = (jolt_level){&top->levels[0], &top->matches[1], document};
    return &top->levels[1];
}

typedef struct jolt_part jolt_part;

/* What a key or an index is made of. */
typedef struct jolt_token {
    enum { JOLT_TEXT, JOLT_REFERENCE, JOLT_MATCH_COUNT, JOLT_LOOKUP } kind;
    cv_str text;
    size_t up, capture; /* &(up,capture), [#up] or @(up,path) */
    jolt_part *path;
    cv_pos pos;
    bool lenient; /* reaching past the top is no value, not an error */
    struct jolt_token *next;
} jolt_token;

/* A path is a list of these; the empty one is NULL. */
struct jolt_part {
    enum { JOLT_KEY, JOLT_INDEX, JOLT_APPEND } kind;
    jolt_token *tokens; /* NULL where key or index is a constant */
    cv_str key;
    size_t index;
    jolt_part *next;
};

/* The offset of the first of marks that no backslash escapes, or text.len. */
size_t cv_jolt_find_mark(cv_str text, const char *marks);
cv_str cv_jolt_unescape(cv_arena *arena, cv_str text);
/* Decimal, from 0 to Java's largest int. */
bool cv_jolt_read_index(cv_str text, size_t *out);

/* Each parses all of text. */
bool cv_jolt_parse_path(jolt_compiler *c, cv_str text, jolt_part **out);
/* Text with '&' references. */
bool cv_jolt_parse_template(jolt_compiler *c, cv_str text, jolt_token **out);
/* One of &, $ or #, and then nothing, n, (n) or (n,m). */
bool cv_jolt_parse_reference(jolt_compiler *c, cv_str text, jolt_token **out);
/* @n, @path, @(path) or @(n,path). */
bool cv_jolt_parse_lookup(jolt_compiler *c, cv_str text, jolt_token **out);

/* False where a lookup finds no scalar. */
bool cv_jolt_expand(jolt_run *run, const jolt_token *tokens, const jolt_level *level, cv_str *out);
/* Sets the part's key or index for this level. False where it has none. */
bool cv_jolt_resolve(jolt_run *run, jolt_part *part, const jolt_level *level);
/* These give NULL where the path leads nowhere. */
yyjson_val *cv_jolt_follow(jolt_run *run, jolt_part *path, yyjson_val *from,
                           const jolt_level *level);
yyjson_val *cv_jolt_look_up(jolt_run *run, const jolt_token *lookup, const jolt_level *level);
/* The same for a caller that will edit what it finds. */
yyjson_val **cv_jolt_look_up_slot(jolt_run *run, const jolt_token *lookup, const jolt_level *level);
