/* library.h: what the files of the library share.
 *
 * The pipeline's thread decodes the plan and runs it. It meets the host's threads in the "-" store,
 * whose sink is pull.c and whose source is push.c. */
#pragma once

#pragma GCC visibility push(default)
#include "../../include/culvert.h"
#pragma GCC visibility pop

#include "engine/run.h"

#include <pthread.h>

/* Records on their way to the host. */
typedef struct {
    cv_buf text;
    CV_VEC(culvert_record) records; /* data is set only once text has stopped growing */
} cv_parcel;

typedef struct {
    /* Under the lock. */
    cv_parcel filling;
    enum { CV_NO_CHECKPOINT, CV_CHECKPOINT_OFFERED, CV_CHECKPOINT_PULLED } checkpoint;
    cv_buf offered_state;
    /* The puller's. */
    cv_parcel pulled;
    cv_buf pulled_state;
    /* The pipeline thread's. */
    const cv_lane *lanes;
    size_t unannounced_bytes;
    cv_nanos announced_at;
    bool unacknowledged;
} cv_outbox;

/* The push in hand. All of it is under the lock. */
typedef struct {
    const cv_stream *stream;       /* that reads "-", if one does */
    const culvert_record *records; /* the host's, until the push returns */
    bool active, stepwise;
    bool unsettled, settling;    /* the engine owes an acknowledgement, and has been asked for it */
    size_t count, read, settled; /* from settled up to read, records are in the engine */
    size_t last_failed;
    struct cv_pushed *pushed; /* for each record */
    cv_arena arena;           /* holds that, and the reasons */
    cv_json parsed;
    int wake_fd;
} cv_inbox;

struct culvert {
    /* Set before the thread starts, and then the thread's. */
    cv_arena arena;
    const char *name, *secrets_file, *state;
    cv_str text;
    cv_texts variables, node_labels, relation_labels;
    cv_overrides overrides;
    cv_run_options options;
    cv_variables values;
    cv_decoder decoder;
    const cv_plan *plan;
    cv_log log;
    culvert_log_fn *host_log;
    void *host_context;

    pthread_t thread;
    atomic_bool stop;
    pthread_mutex_t lock;
    pthread_cond_t changed; /* anything below has */
    enum { CV_UNLOADED, CV_LOADING, CV_LOADED, CV_STARTED } phase;
    culvert_status final; /* CULVERT_OK until there is one */
    cv_buf error;
    size_t error_count;
    cv_outbox out;
    cv_inbox in;
};

/* Holds the pipeline's lock until the scope ends. */
#define CV_LOCK(pipeline) CV_AUTO(cv_locked) locked __attribute__((unused)) = cv_lock(pipeline)
typedef culvert *cv_locked;

static inline cv_locked cv_lock(culvert *pipeline) {
    pthread_mutex_lock(&pipeline->lock);
    return pipeline;
}

static inline void cv_locked_drop(cv_locked *pipeline) {
    pthread_mutex_unlock(&(*pipeline)->lock);
}

/* pipeline.c. These three need the lock. */
void cv_pipeline_start(culvert *pipeline);
/* Sets the final status and stops the run, unless it has one. why may be NULL. */
void cv_pipeline_end(culvert *pipeline, culvert_status status, const char *why);
/* Waits for a change. False once the deadline, by cv_now(), has passed. */
bool cv_pipeline_wait(culvert *pipeline, cv_nanos deadline);

/* load.c: on the pipeline's thread. */
bool cv_pipeline_decode(culvert *pipeline, cv_err *err);

/* The options of the "-" store are a pointer to its pipeline. */
static inline culvert *cv_pipeline_of(const void *options) {
    return *(culvert *const *)options;
}

/* pull.c */
extern const cv_sink_type cv_outbox_sink;
void cv_outbox_drop(cv_outbox *out);

/* push.c */
extern const cv_source_type cv_inbox_source;
bool cv_inbox_take_fault(void *pipeline, const cv_stream *stream, cv_str record, cv_str input,
                         const cv_err *cause);
void cv_inbox_drop(cv_inbox *in);
