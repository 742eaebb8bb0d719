/* format.h: the forms that a body or a file can have. */
#pragma once

#include "base/str.h"

typedef enum {
    CV_FORMAT_JSON,
    CV_FORMAT_JSONL,
    CV_FORMAT_XML,
    CV_FORMAT_YAML,
    CV_FORMAT_CSV,
    CV_FORMAT_SSE,
    CV_FORMAT_TEXT,
    CV_FORMAT_UNKNOWN,
} cv_format;

/* As a pipeline spells them, in the order above; the last is NULL. */
extern const char *const cv_format_names[];

/* Both give CV_FORMAT_UNKNOWN where they cannot tell. A final ".gz" of a name is passed over. */
cv_format cv_format_of_content_type(cv_str content_type);
cv_format cv_format_of_name(cv_str file_name);

bool cv_name_is_gzip(cv_str file_name);
bool cv_name_is_tsv(cv_str file_name);
