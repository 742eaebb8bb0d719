/* cli.h: what the commands share. Only this folder prints or decides the exit status. */
#pragma once

#include "base/log.h"
#include "codec/json.h"

typedef enum {
    CV_EXIT_OK,
    CV_EXIT_FAILED, /* the run failed, or a record was lost or rejected */
    CV_EXIT_USAGE,  /* bad config or usage, found before any request */
} cv_exit;

/* argv[0] is the command's name. A command logs its own errors. */
typedef cv_exit cv_command_fn(cv_log *log, int argc, char **argv);
cv_command_fn cv_command_run, cv_command_check, cv_command_convert, cv_command_redrive,
    cv_command_init, cv_command_preview, cv_command_schema, cv_command_call, cv_command_eval;

/* Logs the error and returns status. */
cv_exit cv_exit_with(const cv_log *log, cv_exit status, const cv_err *err);
/* Writes to standard output. */
cv_exit cv_print(const cv_log *log, cv_str text);

/* One language of 'culvert eval'. What it has appended to out is printed, also on failure. */
typedef cv_exit cv_eval_fn(const cv_source *source, const cv_log *log, cv_buf *out, cv_err *err);
/* Parses standard input. Where that is a terminal or empty, json->root stays NULL. */
bool cv_eval_read_input(cv_json *json, cv_err *err);
