/* items.h: the rule by which a path finds the items of a document. */
#pragma once

#include "lang/jsonpath/jsonpath.h"

/* Throughout, a NULL path is "$". */
cv_path_prefix cv_items_prefix(const cv_jsonpath *path);
const char *cv_items_path_text(const cv_jsonpath *path);
/* Whether a reader can know the items as they pass, before it has seen the end. */
bool cv_items_can_stream(const cv_jsonpath *path);

/* Appends the items: with a wildcard or filter each match, else an array's elements or an object
 * itself. *list is where the path's names and indexes led; if that is null or nothing, there are
 * no items, and any other scalar fails. */
bool cv_items_find(const cv_jsonpath *path, yyjson_val *root, yyjson_val **list, cv_matches *out,
                   cv_err *err);
