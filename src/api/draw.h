/* draw.h: an API as text for people. */
#pragma once

#include "api/api.h"

/* Appends its tree: paths, their operations, and what each takes and gives. */
bool cv_api_draw(cv_api *api, cv_buf *out, cv_err *err);
/* Appends a description's words on one line, with no control characters. */
void cv_api_add_words(const char *words, cv_buf *out);
