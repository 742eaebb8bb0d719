/* metrics.h: the numbers that a run measures, kept for another thread to print. */
#pragma once

#include "base/log.h"

typedef struct cv_metrics cv_metrics;

/* Takes the log's measurements from now until cv_metrics_free, which accepts NULL. */
cv_metrics *cv_metrics_new(cv_log *log);
void cv_metrics_free(cv_metrics *metrics);

/* These two may be called from any thread. */
/* Appends Prometheus's text format. */
void cv_metrics_print(cv_metrics *metrics, cv_buf *out);
bool cv_metrics_stores_are_up(cv_metrics *metrics);
