/* A pipeline's life, and its thread. */
#include "library/library.h"

#include <locale.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* The limits on nesting are made for a main thread's stack, which a host's thread may not have. */
#define STACK_BYTES (8 * CV_MIB)
enum { MOST_ERRORS_KEPT = 5 };

const char *culvert_version(void) {
    return CULVERT_VERSION;
}

static void keep_error(culvert *pipeline, const char *message) {
    if (!pipeline->final && pipeline->error_count++ < MOST_ERRORS_KEPT)
        cv_buf_printf(&pipeline->error, "%s%s", pipeline->error.len ? "; " : "", message);
}

static void write_log(void *context, cv_log_level level, const char *message) {
    culvert *pipeline = context;
    if (level == CV_LOG_ERROR) {
        CV_LOCK(pipeline);
        if (pipeline->final) /* being stopped is no error */
            return;
        keep_error(pipeline, message);
    }
    if (pipeline->host_log)
        pipeline->host_log(pipeline->host_context, (culvert_log_level)level, message);
}

culvert *culvert_new(void) {
    culvert *pipeline = CV_NEW(culvert);
    pipeline->log = (cv_log){.most_detail = CV_LOG_ERROR, .write = write_log, .host = pipeline};
    pipeline->options.stop = &pipeline->stop;
    pipeline->options.stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    pipeline->options.stops_at_once = true;
    pipeline->in.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    pthread_mutex_init(&pipeline->lock, NULL);
    pthread_cond_init(&pipeline->changed, NULL);
    return pipeline;
}

bool cv_pipeline_wait(culvert *pipeline, cv_nanos deadline) {
    struct timespec until = {deadline / CV_SECOND, deadline % CV_SECOND};
    if (deadline == CV_NEVER)
        return !pthread_cond_wait(&pipeline->changed, &pipeline->lock);
    return !pthread_cond_clockwait(&pipeline->changed, &pipeline->lock, CLOCK_MONOTONIC, &until);
}

void cv_pipeline_end(culvert *pipeline, culvert_status status, const char *why) {
    if (pipeline->final)
        return;
    if (why)
        keep_error(pipeline, why);
    if (status == CULVERT_END)
        pipeline->error.len = 0;
    cv_buf_cstr(&pipeline->error); /* it never changes again */
    pipeline->final = status;
    atomic_store(&pipeline->stop, true);
    eventfd_write(pipeline->options.stop_fd, 1);
    pthread_cond_broadcast(&pipeline->changed);
}

void cv_pipeline_start(culvert *pipeline) {
    if (pipeline->phase == CV_UNLOADED)
        cv_pipeline_end(pipeline, CULVERT_BAD_CONFIG, "culvert_load must come first");
    if (pipeline->phase != CV_LOADED)
        return;
    pipeline->phase = CV_STARTED;
    pthread_cond_broadcast(&pipeline->changed);
}

static bool await_start(culvert *pipeline) {
    CV_LOCK(pipeline);
    pipeline->phase = CV_LOADED;
    pthread_cond_broadcast(&pipeline->changed);
    while (pipeline->phase != CV_STARTED && !pipeline->final)
        cv_pipeline_wait(pipeline, CV_NEVER);
    return !pipeline->final;
}

/* Pages come and go at a steady rate, so giving their memory back would only cost faults. glibc
 * keeps twice the largest block that it has seen freed; unlike mallopt, this leaves a host's own
 * settings alone. */
static void keep_page_memory(void) {
    free(cv_realloc(NULL, 4 * CV_MIB));
}

static culvert_status load_and_run(culvert *pipeline) {
    cv_err err;
    if (!cv_pipeline_decode(pipeline, &err)) {
        cv_say_err(&pipeline->log, CV_LOG_ERROR, &err);
        return CULVERT_BAD_CONFIG;
    }
    if (!await_start(pipeline))
        return CULVERT_CANCELLED;
    keep_page_memory();
    cv_books *books = CV_ARENA_ARRAY(&pipeline->arena, cv_books, pipeline->plan->stream_count);
    cv_run_outcome outcome = cv_run_plan(pipeline->plan, &pipeline->options, &pipeline->log, books);
    return outcome == CV_RUN_COMPLETE  ? CULVERT_END
           : outcome == CV_RUN_REFUSED ? CULVERT_BAD_CONFIG
                                       : CULVERT_FAILED;
}

static void *thread_main(void *context) {
    culvert *pipeline = context;
    locale_t plain = cv_allocated(newlocale(LC_ALL_MASK, "C", NULL));
    uselocale(plain);
    culvert_status status = load_and_run(pipeline);
    uselocale(LC_GLOBAL_LOCALE);
    freelocale(plain);
    CV_LOCK(pipeline);
    cv_pipeline_end(pipeline, status, pipeline->error.len ? NULL : "the run did not finish");
    return NULL;
}

/* SIGPIPE and SIGXFSZ go to the thread that caused them, so with them blocked a write just fails.
 * The rest are blocked so that the host's handlers run on the host's threads. */
static bool start_thread(culvert *pipeline) {
    sigset_t blocked, before;
    sigfillset(&blocked);
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP};
    for (size_t i = 0; i < CV_COUNT(crashes); i++)
        sigdelset(&blocked, crashes[i]);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int failure = pthread_create(&pipeline->thread, &attributes, thread_main, pipeline);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return !failure;
}

culvert_status culvert_load(culvert *pipeline, const char *name, const char *text, size_t size) {
    CV_LOCK(pipeline);
    if (pipeline->phase != CV_UNLOADED)
        cv_pipeline_end(pipeline, CULVERT_BAD_CONFIG, "culvert_load was called twice");
    if (pipeline->final)
        return pipeline->final;
    pipeline->name = cv_arena_str(&pipeline->arena, cv_str_of(name ? name : "pipeline"));
    pipeline->text = (cv_str){cv_arena_str(&pipeline->arena, (cv_str){text, size}), size};
    if (pipeline->options.stop_fd >= 0 && pipeline->in.wake_fd >= 0 && start_thread(pipeline))
        pipeline->phase = CV_LOADING;
    else
        cv_pipeline_end(pipeline, CULVERT_FAILED, "the process has too many threads or open files");
    while (pipeline->phase == CV_LOADING && !pipeline->final)
        cv_pipeline_wait(pipeline, CV_NEVER);
    return pipeline->final;
}

void culvert_cancel(culvert *pipeline) {
    CV_LOCK(pipeline);
    cv_pipeline_end(pipeline, CULVERT_CANCELLED, "the run was cancelled");
}

const char *culvert_error(culvert *pipeline) {
    CV_LOCK(pipeline);
    return pipeline->final ? pipeline->error.ptr : "";
}

static bool cancel_and_find_thread(culvert *pipeline) {
    culvert_cancel(pipeline);
    CV_LOCK(pipeline);
    return pipeline->phase != CV_UNLOADED;
}

void culvert_close(culvert *pipeline) {
    if (!pipeline)
        return;
    if (cancel_and_find_thread(pipeline))
        pthread_join(pipeline->thread, NULL);
    cv_outbox_drop(&pipeline->out);
    cv_inbox_drop(&pipeline->in);
    close(pipeline->options.stop_fd);
    cv_arena_drop(&pipeline->arena);
    cv_secrets_drop(&pipeline->log.secrets);
    cv_buf_drop(&pipeline->error);
    pthread_cond_destroy(&pipeline->changed);
    pthread_mutex_destroy(&pipeline->lock);
    free(pipeline);
}
