/* document.h: a config file, in YAML or JSON, as nodes. */
#pragma once

#include "codec/node.h"

#define CV_DOCUMENT_MAX_BYTES (128 * CV_MIB)

/* Gives a list with one node for each YAML document that is not empty, and at least one.
 * Positions name file, which is borrowed. */
bool cv_document_parse(cv_arena *arena, const char *file, cv_str text, cv_node **documents,
                       cv_err *err);
