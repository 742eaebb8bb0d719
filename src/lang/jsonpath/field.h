/* field.h: JSONPath in config tables. */
#pragma once

#include "config/form.h"
#include "lang/jsonpath/jsonpath.h"

/* const cv_jsonpath *. "a.b" is taken for "$.a.b", and a name after a dot may hold anything but
 * dots and brackets, as in $.@odata or $.next-page. */
cv_decode_fn cv_as_path;
/* const cv_jsonpath *, from a filter expression. */
cv_decode_fn cv_as_test;
/* The same, where false turns off a default: that gives NULL. */
cv_decode_fn cv_as_test_or_false;
