/* labels.h: label filters that come from outside a pipeline's file. */
#pragma once

#include "config/field.h"

/* Sets them on each graph step of a native pipeline. One whose at is NULL is not given.
 * False if one is given and there is no such step. */
bool cv_filter_labels(cv_arena *arena, cv_node *pipeline, cv_texts nodes, cv_texts relations);
