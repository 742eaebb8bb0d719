/* expression.h: a leaf of a modify spec. */
#pragma once

#include "lang/jolt/path.h"

typedef struct jolt_expression jolt_expression;

bool cv_jolt_read_expression(jolt_compiler *c, const cv_node *leaf, jolt_expression **out);
/* Whether working it out can itself change the document. */
bool cv_jolt_has_effects(const jolt_expression *expression);
/* NULL is no result. level is the key in hand, which holds null where it is not present. */
yyjson_val *cv_jolt_evaluate(jolt_run *run, const jolt_expression *expression,
                             const jolt_level *level, bool present);
