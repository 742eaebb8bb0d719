/* run.h: runs a plan to its end, on the caller's thread. */
#pragma once

#include "plan/plan.h"

#include <stdatomic.h>

/* A dead-letter store as a source, and a stream that writes to it. */
typedef struct {
    const cv_store *store;
    const cv_stream *writer;
} cv_letter_source;

/* Zero runs every stream as the plan says. */
typedef struct {
    cv_texts streams; /* only these, and what they need */
    int64_t limit;    /* end after this many records */
    bool once;        /* one poll or one connection of an endless source */
    bool restart;     /* forget the saved state, and replace what was appended */
    const char *state_path;
    bool stateless;     /* neither read nor save any state */
    bool sample;        /* each stream takes its first input only, and the first page of that */
    struct cv_tap *tap; /* optional */
    struct cv_watcher *watcher; /* optional */
    /* With these, try their dead letters again in place of the streams' own input. */
    cv_letter_source *letter_sources;
    size_t letter_source_count;
    enum { CV_KEEP_STALE, CV_DROP_STALE, CV_TRY_STALE } stale_letters;
    /* Optional. Is shown each failed record or input, both JSON, and returns whether it now
     * answers for that failure, as a dead-letter store would. */
    bool (*take_fault)(void *context, const cv_stream *stream, cv_str record, cv_str input,
                       const cv_err *cause);
    void *fault_context;
    /* To stop a run, from a signal handler or another thread: set *stop, then make stop_fd
     * readable. */
    const atomic_bool *stop;
    int stop_fd;
    bool stops_at_once; /* a stop then drops what is in hand, as a crash would */
} cv_run_options;

/* One stream's books: received = repeated + filtered + rejected + the items that gave records. */
typedef struct {
    bool ran, resumed, complete;
    bool has_total;
    uint64_t total; /* as the server stated it, over all inputs */
    uint64_t received, repeated, filtered, rejected, written;
    uint64_t inputs, skipped_inputs, failed_inputs;
    uint64_t requests, retries;
} cv_books;

typedef enum {
    CV_RUN_COMPLETE,
    CV_RUN_FAILED,      /* the log says why */
    CV_RUN_REFUSED,     /* the options do not fit the plan; nothing was requested */
    CV_RUN_PIPE_CLOSED, /* the reader of standard output has gone */
} cv_run_outcome;

/* books has an entry for each of the plan's streams. */
cv_run_outcome cv_run_plan(const cv_plan *plan, const cv_run_options *options, cv_log *log,
                           cv_books *books);
