/* monitor.h: how a run is watched from outside: --metrics and --log-format json. */
#pragma once

#include "cli/metrics.h"

/* An HTTP server on a thread of its own, so it answers whatever the run is waiting for.
 * Zero is stopped. */
typedef struct {
    cv_metrics *metrics;
    struct MHD_Daemon *server;
} cv_monitor;

/* address is PORT, HOST:PORT or [IPV6]:PORT; with NULL nothing starts. Borrows log until the drop.
 */
bool cv_monitor_start(cv_monitor *monitor, const char *address, cv_log *log, cv_err *err);
void cv_monitor_drop(cv_monitor *monitor);

/* A cv_log's write, which prints a line of JSON to standard error. */
void cv_print_json_message(void *host, cv_log_level level, const char *message);
