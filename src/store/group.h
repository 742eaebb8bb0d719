/* group.h: a source that gives one record for all of another's that share a key. */
#pragma once

#include "store/store.h"

extern const cv_field cv_group_fields[];

/* node is a stream's 'group'. Puts the grouping source in the place of *source. */
bool cv_group_source(cv_decoder *d, const cv_node *node, const cv_store **source, cv_err *err);
