/* field.h: config is a table. One row decodes a key, gives its default and documents it. */
#pragma once

#include "base/clock.h"
#include "base/log.h"
#include "codec/node.h"
#include "config/variables.h"

/* What decoding needs. Whatever it makes lives in the arena. */
typedef struct {
    cv_arena *arena;
    cv_log *log; /* takes warnings, and the secrets that are found */
    cv_variables *variables;
    const struct cv_store_type *stdio; /* optional: what "-" is, in place of the process's */
} cv_decoder;

typedef struct cv_field cv_field;
/* Decodes node into *out, the member that the field stands for. */
typedef bool cv_decode_fn(cv_decoder *d, const cv_node *node, const cv_field *field, void *out,
                          cv_err *err);

enum {
    CV_REQUIRED = 1,
    CV_POSITIVE = 2,         /* a count, size or duration that may not be 0 */
    CV_SECRET = 4,           /* the whole value is a secret */
    CV_SECRET_VARIABLES = 8, /* the variables in it are */
    CV_URL = 16,             /* its password is, and so are the variables in its query */
    CV_TEMPLATE = 32,        /* a "{{" in a variable is escaped, so it stays text */
    CV_VERBATIM = 64,        /* a script: ${NAME} is left alone */
};

/* A table ends with {0}. */
struct cv_field {
    const char *name;
    cv_decode_fn *decode;
    size_t offset;
    const char *doc;
    const char *preset; /* the default, as a user would write it */
    unsigned flags;
    const void *detail; /* what the decoder below asks for */
};

/* Fills out from a mapping. A key that is unknown, or required and missing, is an error. A key
 * that is absent or null takes its preset, or leaves its member as it is. NULL is an empty mapping.
 */
bool cv_decode(cv_decoder *d, const cv_node *map, const cv_field *fields, void *out, cv_err *err);
/* The same over a struct that is already filled: presets are not applied. */
bool cv_decode_over(cv_decoder *d, const cv_node *map, const cv_field *fields, void *out,
                    cv_err *err);

/* Which of names, ending in NULL, the 'type' of a mapping is. */
bool cv_decode_type(cv_decoder *d, const cv_node *map, const char *const *names, size_t *which,
                    cv_err *err);
/* node itself if it is a mapping, and else {key: node}: for settings that have a short form. */
const cv_node *cv_long_form(cv_decoder *d, const cv_node *node, const char *key);

/* A scalar with its variables replaced, as the flags say. The text ends in a NUL. */
bool cv_decode_scalar(cv_decoder *d, const cv_node *node, unsigned flags, cv_source *out,
                      cv_err *err);
/* A copy of a tree, with the same done to each text in it. */
bool cv_decode_tree(cv_decoder *d, const cv_node *node, unsigned flags, cv_node **out, cv_err *err);
bool cv_expect(const cv_node *node, cv_node_kind kind, cv_err *err);

/* Fails with "unknown WHAT 'word'", and the nearest of names, or else all of them.
 * names are `count` pointers to text, each `stride` bytes after the one before. */
bool cv_fail_unknown(cv_err *err, cv_pos pos, const char *what, const char *word,
                     const char *const *names, size_t count, size_t stride);

typedef struct {
    const char **at;
    size_t count;
} cv_texts;

typedef struct {
    const char *name, *value;
} cv_pair;

typedef struct {
    cv_pair *at;
    size_t count;
} cv_pairs;

/* Calls per period. Zero is no limit. */
typedef struct {
    double count;
    cv_nanos period;
} cv_rate;

cv_decode_fn cv_as_text;     /* const char * */
cv_decode_fn cv_as_source;   /* cv_source */
cv_decode_fn cv_as_texts;    /* cv_texts, from a list or one text */
cv_decode_fn cv_as_pairs;    /* cv_pairs, from a mapping; a list repeats its name */
cv_decode_fn cv_as_bool;     /* bool */
cv_decode_fn cv_as_count;    /* int64_t, 0 or more */
cv_decode_fn cv_as_size;     /* int64_t bytes, from 1000, 64KB or 2MiB */
cv_decode_fn cv_as_duration; /* cv_nanos */
cv_decode_fn cv_as_rate;     /* cv_rate, from 10/s or 600/5m */
cv_decode_fn cv_as_choice;   /* an enum; detail is its names, ending in NULL */
cv_decode_fn cv_as_struct;   /* a nested struct, which gets its presets also when absent; detail is
                                its fields */
cv_decode_fn cv_as_tree;     /* const cv_node *, with variables replaced */
cv_decode_fn cv_as_node;     /* const cv_node *, as written, to be decoded later */
cv_decode_fn cv_as_nothing;  /* a key that was read before the table was chosen, such as 'type' */
