/* launch.h: from a command's arguments to a plan that is ready to run. A URL takes a request to
 * become one, and a recording a tap. */
#pragma once

#include "cli/options.h"
#include "detect/detect.h"
#include "http/tap.h"

/* Zero is empty. */
typedef struct {
    cv_invocation invocation;

    /* With a URL. */
    cv_buf preamble; /* its pipeline as far as the request */
    cv_detection found;
    bool is_endless, was_read;
    /* Gives the run the reply that is at hand, in place of asking for it again. */
    cv_tap first_page;
    cv_buf first_url;
    cv_reply reply;
    cv_client_counts first_counts; /* what the run's own books leave out */
} cv_launch;

/* Each logs its own errors. The first reads the arguments and checks them, with no request. The
 * second leaves invocation.plan and invocation.run ready. */
cv_exit cv_launch_load(cv_launch *launch, cv_log *log, int argc, char **argv);
cv_exit cv_launch_prepare(cv_launch *launch, cv_log *log);
void cv_launch_drop(cv_launch *launch);

static inline bool cv_launch_has_url(const cv_launch *launch) {
    return launch->preamble.len > 0;
}

/* url_pipeline.c */
/* Writes the preamble, and gives the invocation a variable for each secret in it. */
bool cv_url_pipeline_begin(cv_launch *launch, cv_log *log, cv_err *err);
/* Appends the whole pipeline, with comments. Where the reply left a doubt, it cannot be run. */
void cv_url_pipeline_write(const cv_launch *launch, cv_buf *out);

/* url_probe.c: asks for the first page of invocation.plan, and fills in found. */
bool cv_url_probe(cv_launch *launch, cv_log *log, const cv_jsonpath *items, cv_err *err);
/* For the final plan. */
void cv_url_offer_first_page(cv_launch *launch);
