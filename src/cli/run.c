/* culvert run and culvert redrive. */
#include "cli/launch.h"
#include "cli/monitor.h"
#include "cli/progress.h"

#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* A signal handler can reach nothing else. */
static atomic_bool stop_requested;
static int stop_fd = -1;

static void request_stop(int signal_number) {
    atomic_store(&stop_requested, true);
    eventfd_write(stop_fd, 1);
}

/* The first signal ends the run in good order, and a second ends it at once. */
static void stop_on_signals(cv_run_options *options) {
    stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    options->stop = &stop_requested;
    options->stop_fd = stop_fd;
    struct sigaction action = {.sa_handler = request_stop,
                               .sa_flags = (int)SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

static cv_run_outcome run_in_view(cv_invocation *invocation, cv_log *log, cv_books *books) {
    CV_AUTO(cv_progress_display) display = {0};
    if (!invocation->quiet)
        invocation->run.watcher = cv_progress_start(&display, invocation->plan, log,
                                                    invocation->log_format == CV_LOG_AS_TEXT);
    stop_on_signals(&invocation->run);
    return cv_run_plan(invocation->plan, &invocation->run, log, books);
}

static cv_exit execute(cv_launch *launch, cv_log *log) {
    cv_invocation *invocation = &launch->invocation;
    cv_nanos started = cv_now();
    CV_AUTO(cv_monitor) monitor = {0};
    cv_err err;
    if (!cv_monitor_start(&monitor, invocation->metrics, log, &err))
        return cv_exit_with(log, CV_EXIT_USAGE, &err);
    cv_exit status = cv_launch_prepare(launch, log);
    const cv_plan *plan = invocation->plan;
    cv_books *books = CV_ARENA_ARRAY(&invocation->arena, cv_books, plan->stream_count);
    cv_run_outcome outcome =
        status == CV_EXIT_OK ? run_in_view(invocation, log, books) : CV_RUN_FAILED;
    if (status == CV_EXIT_USAGE || outcome == CV_RUN_REFUSED)
        return CV_EXIT_USAGE;
    books->requests += launch->first_counts.requests;
    books->retries += launch->first_counts.retries;
    status = outcome == CV_RUN_COMPLETE ? CV_EXIT_OK : CV_EXIT_FAILED;
    if (outcome != CV_RUN_PIPE_CLOSED)
        cv_print_summary(log, plan, books);
    if (invocation->report &&
        !cv_write_report(invocation->report, plan, books, status, cv_now() - started, &err))
        return cv_exit_with(log, CV_EXIT_FAILED, &err);
    return status;
}

cv_exit cv_command_run(cv_log *log, int argc, char **argv) {
    CV_AUTO(cv_launch) launch = {0};
    cv_exit status = cv_launch_load(&launch, log, argc, argv);
    return status == CV_EXIT_OK ? execute(&launch, log) : status;
}

static bool find_letter_sources(cv_invocation *invocation, cv_err *err) {
    const cv_plan *plan = invocation->plan;
    cv_run_options *options = &invocation->run;
    if (invocation->replay)
        return cv_fail(err, "redrive has no --replay, which would drop letters that never went");
    if (options->limit || options->restart || options->streams.count)
        return cv_fail(
            err, "redrive takes all the dead letters, so it has no --limit, --restart or --stream");
    options->letter_sources =
        CV_ARENA_ARRAY(&invocation->arena, cv_letter_source, plan->stream_count);
    for (const cv_stream *stream = plan->streams; stream < plan->streams + plan->stream_count;
         stream++) {
        const cv_stream *first = plan->streams;
        while (first->on_error.dead_letter != stream->on_error.dead_letter)
            first++;
        if (!stream->on_error.dead_letter || first != stream)
            continue;
        cv_letter_source *source = &options->letter_sources[options->letter_source_count++];
        source->writer = stream;
        if (!cv_plan_letter_source(&invocation->decoder, plan, stream, &source->store, err))
            return false;
    }
    return options->letter_source_count ||
           cv_fail(err, "%s has no on_error.dead_letter to read", invocation->file);
}

cv_exit cv_command_redrive(cv_log *log, int argc, char **argv) {
    CV_AUTO(cv_launch) launch = {0};
    cv_invocation *invocation = &launch.invocation;
    cv_err err;
    if (!cv_invocation_load(invocation, log, argc, argv, &err) ||
        !cv_invocation_plan(invocation, &err) || !find_letter_sources(invocation, &err))
        return cv_exit_with(log, CV_EXIT_USAGE, &err);
    return execute(&launch, log);
}
