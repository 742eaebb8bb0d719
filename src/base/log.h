/* log.h: the one way that words leave the library. Every message has its secrets masked and its
 * control characters removed before the host sees it. */
#pragma once

#include "base/err.h"
#include "base/secrets.h"

typedef enum { CV_LOG_ERROR, CV_LOG_WARNING, CV_LOG_INFO, CV_LOG_DEBUG } cv_log_level;

typedef struct {
    cv_log_level most_detail;
    void (*write)(void *host, cv_log_level level, const char *message); /* NULL is silent */
    void *host;
    cv_secrets secrets;
} cv_log;

CV_PRINTF(3, 4) void cv_say(const cv_log *log, cv_log_level level, const char *format, ...);
void cv_say_err(const cv_log *log, cv_log_level level, const cv_err *err);

/* Appends the start of a body or record, on one line. Masking comes first, so that the cut cannot
 * leave half a secret behind. */
void cv_excerpt(const cv_log *log, cv_str text, cv_buf *out);
/* cv_excerpt looks no further than this. */
#define CV_EXCERPT_SOURCE_BYTES (8 * CV_KIB)
