/* variables.h: ${NAME} and ${NAME:-fallback}, and where their values come from. */
#pragma once

#include "base/log.h"

typedef struct {
    cv_str name;
    const char *value;
} cv_variable_entry;

/* Zero is the environment alone. */
typedef struct {
    const char *file;           /* of secrets, which come before the environment */
    cv_variable_entry *entries; /* what the file holds */
    size_t count;
    bool keep_references; /* the pipeline will be printed, so a dialect must put no value in it */
    const char *stand_in; /* if set, the value of a secret that is not */
    bool one_was_unset;   /* decoding failed for want of a value */
} cv_variables;

/* Reads NAME=value lines. Both sides are trimmed, the first line for a name wins, and quotes and
 * '#' are plain text. Every value becomes a secret. */
bool cv_variables_load(cv_variables *variables, cv_arena *arena, const char *file, cv_log *log,
                       cv_err *err);
/* NULL if it is not set. */
const char *cv_variable(const cv_variables *variables, cv_str name);
/* The same, without the environment. */
const char *cv_variable_in_file(const cv_variables *variables, cv_str name);
bool cv_is_variable_name(cv_str name);

typedef struct {
    cv_str name, fallback;
    bool has_fallback;
} cv_reference;

/* Moves the text before the next reference from *rest to out, and steps past that reference.
 * Returns false, with all of *rest moved, when there is none. "$${" is the text "${". */
bool cv_next_reference(cv_str *rest, cv_buf *out, cv_reference *reference);
/* Appends text so that none of it reads as a reference. */
void cv_escape_references(cv_str text, cv_buf *out);
/* Appends text so that none of it reads as a template's tag. */
void cv_escape_tags(cv_str text, cv_buf *out);
