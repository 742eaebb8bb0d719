/* shape.h: a JSON value whose texts are templates. Keys are not. A lone {{path}} keeps its JSON
 * type, and is null where there is no value; any other template gives text. */
#pragma once

#include "codec/node.h"
#include "lang/handlebars/handlebars.h"

typedef struct cv_shape cv_shape;

/* empty_is_null selects Drasi's rules: a template that renders as no text gives null, and a path
 * keeps its type only if it is spelled with names and dots. */
bool cv_shape_compile(cv_arena *arena, const cv_node *node, bool empty_is_null,
                      const cv_shape **out, cv_err *err);
/* Appends compact JSON to out, which on failure may hold a part of it. */
bool cv_shape_render(const cv_shape *shape, const cv_render *render, cv_buf *out, cv_err *err);
