/* functions.h: what '=name(…)' calls in modify. A function that cannot handle its arguments gives
 * NULL, which is no result and no error. A result may share boxes with the arguments. */
#pragma once

#include "lang/jolt/operation.h"

/* Several arguments are the same to a function as one list. It gets either one or list. */
typedef struct {
    yyjson_val *one;
    jolt_box *list;
    cv_str lead_text;
    int32_t lead_int;
} jolt_args;

enum {
    JOLT_TAKES_ONE = 1,
    JOLT_TAKES_LIST = 2,
    JOLT_MAPS = 4,      /* over a list, keeping the items that give no result */
    JOLT_TEXT_LEAD = 8, /* its first argument is set apart, and must be text */
    JOLT_INT_LEAD = 16,
    JOLT_AS_GIVEN = 32, /* gets its first argument as one, null too, and all of them as list */
    JOLT_IN_PLACE = 64, /* edits the container that it is given */
    JOLT_EACH = JOLT_TAKES_ONE | JOLT_MAPS,
};

/* A table ends with {0}. */
typedef struct {
    const char *name;
    yyjson_val *(*call)(jolt_run *run, const jolt_args *args);
    unsigned form;
} jolt_function;

extern const jolt_function cv_jolt_text_functions[], cv_jolt_number_functions[];

/* Where there is none, the error names the nearest. */
bool cv_jolt_find_function(jolt_compiler *c, cv_str name, const jolt_function **out);
yyjson_val *cv_jolt_call(jolt_run *run, const jolt_function *function, jolt_box *arguments);

/* Whether Java would hold value as an Integer. */
bool cv_jolt_as_int(yyjson_val *value, int32_t *out);
/* Appends the number that Java reads in text, as JSON. */
bool cv_jolt_respell_number(cv_str text, cv_buf *out);
/* In UTF-16 units. */
size_t cv_jolt_text_length(cv_str text);
