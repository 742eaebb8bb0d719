/* options.h: the arguments of the commands that take a pipeline, and loading that pipeline. */
#pragma once

#include "cli/cli.h"
#include "engine/run.h"

typedef struct {
    cv_arena arena; /* holds all that is below */
    const char *file, *secrets, *report;
    const char *node_labels, *relation_labels;
    const char *record, *replay;
    cv_texts headers; /* these three go with a URL */
    const char *items, *cacert;
    bool takes_url; /* set by the command: file may be a URL, and document then stays NULL */
    const char *metrics;
    enum { CV_LOG_AS_TEXT, CV_LOG_AS_JSON } log_format;
    bool quiet, verbose;
    cv_overrides overrides;
    cv_run_options run;

    cv_variables variables;
    cv_decoder decoder;
    cv_node *document; /* the file as a native pipeline */
    const cv_plan *plan;
} cv_invocation;

/* Reads the arguments and the file that they name, and sets the log's level. */
bool cv_invocation_load(cv_invocation *invocation, cv_log *log, int argc, char **argv, cv_err *err);
bool cv_invocation_plan(cv_invocation *invocation, cv_err *err);
void cv_invocation_drop(cv_invocation *invocation);
void cv_describe_options(cv_buf *out);

/* summary.c */
void cv_print_summary(const cv_log *log, const cv_plan *plan, const cv_books *books);
bool cv_write_report(const char *path, const cv_plan *plan, const cv_books *books, cv_exit status,
                     cv_nanos elapsed, cv_err *err);
