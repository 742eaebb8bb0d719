/* dialect.h: other tools' files. A dialect only rewrites its file as a native pipeline, whose nodes
 * keep their places in that file; so errors point there, and 'convert' prints what 'run' runs. */
#pragma once

#include "config/field.h"

/* What a dialect may use besides its file. */
typedef struct {
    const char *to; /* --to, or NULL */
} cv_dialect_hints;

typedef struct {
    const char *name;
    /* Optional. For files that are templates: gives their documents, or leaves *documents alone. */
    bool (*render)(cv_decoder *d, const char *file, cv_str text, cv_node **documents, cv_err *err);
    /* By the top-level keys of the file's first document. */
    bool (*recognises)(const cv_node *document);
    /* Adds to pipeline, an empty mapping. Secrets stay references: ${NAME}. */
    bool (*translate)(cv_decoder *d, const cv_node *documents, cv_dialect_hints *hints,
                      cv_node *pipeline, cv_err *err);
} cv_dialect;

/* Reads the text of any kind of file as a native pipeline. It may rewrite hints->to. */
bool cv_pipeline_parse(cv_decoder *d, const char *file, cv_str text, cv_dialect_hints *hints,
                       cv_node **pipeline, cv_err *err);

/* A deep copy in which no text reads as a ${NAME} and, with for_template, none as a {{tag}}. */
cv_node *cv_literal_copy(cv_arena *arena, const cv_node *node, bool for_template);
