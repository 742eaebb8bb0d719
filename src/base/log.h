/* log.h: the one way that words leave the library. Every message has its secrets masked and its
 * control characters removed before the host sees it. */
#pragma once

#include "base/err.h"
#include "base/secrets.h"

typedef enum { CV_LOG_ERROR, CV_LOG_WARNING, CV_LOG_INFO, CV_LOG_DEBUG } cv_log_level;

/* What a run measures, and the labels of each. */
typedef enum {
    CV_METRIC_REQUESTS, /* route, status: one more */
    CV_METRIC_RETRIES,  /* route: one more */
    CV_METRIC_WAITS,    /* reason: more seconds */
    CV_METRIC_RECORDS,  /* stream, outcome: the total so far */
    CV_METRIC_INPUTS,   /* stream, outcome: the total so far */
    CV_METRIC_SAVED_AT, /* the time of the last checkpoint */
    CV_METRIC_LAG,      /* topic, group */
    CV_METRIC_STORE_UP, /* store: 1 or 0 */
} cv_metric;

typedef struct {
    cv_log_level most_detail;
    void (*write)(void *host, cv_log_level level, const char *message); /* NULL is silent */
    void *host;
    cv_secrets secrets;
    /* Optional. Labels come from the pipeline, never from data, and are not masked. */
    void (*measure)(void *meter, cv_metric metric, const char *first, const char *second,
                    double value);
    void *meter;
} cv_log;

static inline void cv_measure(const cv_log *log, cv_metric metric, const char *first,
                              const char *second, double value) {
    if (log->measure)
        log->measure(log->meter, metric, first, second, value);
}

CV_PRINTF(3, 4) void cv_say(const cv_log *log, cv_log_level level, const char *format, ...);
void cv_say_err(const cv_log *log, cv_log_level level, const cv_err *err);

/* Appends the start of a body or record, on one line. Masking comes first, so that the cut cannot
 * leave half a secret behind. */
void cv_excerpt(const cv_log *log, cv_str text, cv_buf *out);
/* cv_excerpt looks no further than this. */
#define CV_EXCERPT_SOURCE_BYTES (8 * CV_KIB)
