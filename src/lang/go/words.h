/* words.h: the spellings of a name of several words, as sprig makes them. They append to out. */
#pragma once

#include "base/buf.h"

/* order_line_id */
void cv_go_snake_case(cv_str text, cv_buf *out);
/* order-line-id */
void cv_go_kebab_case(cv_str text, cv_buf *out);
/* OrderLineId */
void cv_go_pascal_case(cv_str text, cv_buf *out);
