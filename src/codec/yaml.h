/* yaml.h: YAML text to nodes and back, with the scalars of YAML 1.2's core schema. */
#pragma once

#include "codec/node.h"

enum {
    CV_YAML_MAX_DEPTH = 200,
    CV_YAML_MAX_ALIASED_BYTES = 128 << 20, /* all that aliases may add to a text */
};

/* Gives a list with one node for each document. Aliases are expanded, '<<' is an ordinary key,
 * and a custom tag or a repeated key is an error. Positions name file, which is borrowed. */
bool cv_yaml_parse(cv_arena *arena, const char *file, cv_str text, cv_node **documents,
                   cv_err *err);
void cv_yaml_write(const cv_node *node, cv_buf *out);
