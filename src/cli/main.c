#include "base/file.h"
#include "cli/cli.h"
#include "config/field.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static const struct {
    const char *name;
    cv_command_fn *run;
} commands[] = {{"eval", cv_command_eval}};

void cv_out_of_memory(void) {
    fputs("culvert: out of memory; what the last checkpoint saved is intact\n", stderr);
    _exit(CV_EXIT_FAILED);
}

static void print_message(void *host, cv_log_level level, const char *message) {
    fprintf(stderr, "culvert: %s%s\n", level == CV_LOG_WARNING ? "warning: " : "", message);
}

cv_exit cv_exit_with(const cv_log *log, cv_exit status, const cv_err *err) {
    cv_say_err(log, CV_LOG_ERROR, err);
    return status;
}

cv_exit cv_print(const cv_log *log, cv_str text) {
    cv_err err;
    if (cv_fd_write_all(STDOUT_FILENO, "standard output", text, &err) || errno == EPIPE)
        return CV_EXIT_OK;
    return cv_exit_with(log, CV_EXIT_FAILED, &err);
}

static cv_exit dispatch(cv_log *log, int argc, char **argv) {
    const char *word = argc > 1 ? argv[1] : "";
    for (size_t i = 0; i < CV_COUNT(commands); i++)
        if (strcmp(word, commands[i].name) == 0)
            return commands[i].run(log, argc - 1, argv + 1);
    cv_err err;
    cv_fail_unknown(&err, (cv_pos){0}, "command", word, &commands->name, CV_COUNT(commands),
                    sizeof *commands);
    return cv_exit_with(log, CV_EXIT_USAGE, &err);
}

int main(int argc, char **argv) {
    signal(SIGPIPE, SIG_IGN);
    cv_log log = {.most_detail = CV_LOG_INFO, .write = print_message};
    cv_exit status = dispatch(&log, argc, argv);
    cv_secrets_drop(&log.secrets);
    return (int)status;
}
