/* operation.h: a kind of operation is one file and one entry in chain.c. */
#pragma once

#include "lang/jolt/value.h"

typedef struct {
    cv_arena *arena;
    cv_jolt_options options;
    cv_pos pos;   /* of the key or value in hand */
    bool lenient; /* a reference that reaches too far is no value, not an error */
    cv_err *err;
} jolt_compiler;

#define jolt_refuse(c, ...) cv_fail_at((c)->err, (c)->pos, __VA_ARGS__)

typedef struct jolt_operation jolt_operation;
struct jolt_operation {
    const char *name;
    /* spec is a mapping. NULL for an operation that takes none. */
    bool (*compile)(jolt_compiler *c, const jolt_operation *self, const cv_node *spec, void **out);
    void (*apply)(jolt_run *run, void *compiled, yyjson_val **document);
    int variant;
};

extern const jolt_operation cv_jolt_shift, cv_jolt_default, cv_jolt_remove, cv_jolt_sort,
    cv_jolt_cardinality, cv_jolt_modify_overwrite, cv_jolt_modify_default, cv_jolt_modify_define;

/* A piece of the spec as a value, which lives in the arena. */
bool cv_jolt_constant(jolt_compiler *c, const cv_node *node, yyjson_val **out);
