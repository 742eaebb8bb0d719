/* openapi.h: an API description as a pipeline, with a stream for each operation that gives a list.
 */
#pragma once

#include "base/log.h"

/* Appends the text of that pipeline, with comments. path is an OpenAPI document or a REST tree.
 * Variables start with prefix, or if that is NULL with a word of the document's title. An error's
 * place lives in the arena. */
bool cv_api_write_pipeline(cv_arena *arena, cv_log *log, const char *path, const char *prefix,
                           cv_buf *out, cv_err *err);
