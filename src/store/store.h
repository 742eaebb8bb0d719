/* store.h: where records come from and go to. A kind of store is one entry in stores.c.
 * Everything here is called from one thread.
 *
 * A sink's life:
 *
 *     open, [claim], begin for each lane,
 *     then write and flush, any number of times, between checkpoints,
 *     close.
 *
 * A checkpoint is: sync on every sink, mark on every lane, and then the state, which holds those
 * marks, is saved (by commit, where a sink has it). When lanes are complete, publish follows the
 * checkpoint, and another checkpoint follows publish.
 *
 * The process may die between any two calls, or inside one. The next run then gives begin the
 * marks of the last saved state, so begin must undo what was written after the mark, and publish
 * must be safe to repeat. */
#pragma once

#include "codec/batch.h"
#include "codec/json.h"
#include "config/form.h"

#define CV_STREAM_PLACEHOLDER "{{stream}}"

typedef enum {
    CV_REPLACE, /* a full run: publish puts the records in the place of what was there */
    CV_APPEND,  /* an incremental run: publish adds them */
    CV_LIVE,    /* an endless run: like CV_APPEND, but publish follows every checkpoint */
} cv_write_mode;

/* One stream's way into a sink. */
typedef struct {
    const char *stream;
    cv_texts key; /* top-level fields; with them, a table is upserted whatever the mode */
    cv_write_mode mode;
    bool graph; /* the records are graph elements */
    /* From begin on: random, but the same for a run that finishes an earlier one's work. */
    uint64_t run;
    bool state_is_elsewhere; /* from begin on: a crash can come between commit and the state */
    bool stopped;   /* on_error ended it at a rejected record: reject the later ones, unsent */
    uint64_t nonce; /* while a refused record is written again, its refusal's */
} cv_lane;

/* A record that a sink has not stored. */
typedef struct {
    const cv_lane *lane;
    cv_str record; /* JSON */
    const cv_err *cause;
    bool raw;       /* it is a string that stands for raw text */
    uint64_t nonce; /* if it may have landed after all, what lets the receiver know it again */
} cv_refusal;

/* What the engine lends to a store. It outlives the store. */
typedef struct {
    const cv_log *log;
    struct cv_http *http;
    void **databases;   /* at first NULL; where database sinks find each other, to take turns */
    bool keep_existing; /* refuse to replace a file or table that exists */
    bool once;          /* an endless source ends when it has caught up */
    bool one_at_a_time; /* the run may end after any record, so a source with a position should read
                           one a call */
    /* Optional. A source reads back what a sink with its options has of this stream, if anything.
     */
    const char *reads_back;

    /* Counts one record as not stored. The sink goes on with the others. */
    void (*reject)(void *engine, cv_refusal refusal);
    /* True once the user has asked the run to stop, so that a long wait can end. */
    bool (*stopping)(void *engine);
    bool stops_at_once; /* and then nothing that is under way needs to be finished */
    void *engine;
} cv_store_env;

/* Functions that are marked "optional" may be NULL. A false return ends the run. */
typedef struct {
    /* Borrows all its arguments until close, and changes nothing that is stored. */
    bool (*open)(const void *options, const cv_store_env *env, const cv_lane *lanes,
                 size_t lane_count, void **sink, cv_err *err);
    /* Optional, with commit. Locks the state of that name against other runs until close, and
     * appends it to state; nothing, if there is none. */
    bool (*claim)(void *sink, const char *name, cv_buf *state, cv_err *err);
    /* Optional. With no mark, the lane starts empty. With one, *lost says that the unpublished
     * records it stands for are gone, and the engine calls again with none. */
    bool (*begin)(void *sink, size_t lane, yyjson_val *mark, bool *lost, cv_err *err);
    /* Borrows the batch for the call. It may block, which is what slows the source. */
    bool (*write)(void *sink, size_t lane, const cv_batch *batch, cv_err *err);
    /* Optional. The engine is about to wait: send on what is held, without blocking.
     * Lowers *again to when it should be called next, if it has more to do. */
    bool (*flush)(void *sink, cv_nanos *again, cv_err *err);
    /* Optional. Returns when each record is rejected, durable, or waiting only for commit. */
    bool (*sync)(void *sink, cv_err *err);
    /* Optional. Appends the JSON value that begin needs to come back to this point. */
    void (*mark)(void *sink, size_t lane, cv_buf *out);
    /* Optional. Makes the records, any publish and the claimed state durable, all or nothing.
     * Empty state deletes what was saved. Without a claim, state is not used. */
    bool (*commit)(void *sink, cv_str state, cv_err *err);
    /* Optional. Shows the records of each lane with complete[lane] set. Lanes that share one
     * output are complete together. A CV_LIVE lane goes on taking records afterwards. */
    bool (*publish)(void *sink, const bool *complete, cv_err *err);
    /* Optional. All is published, and the saved state has no marks, so none will come to begin. */
    void (*forget)(void *sink);
    /* Drops whatever the last checkpoint does not cover. */
    void (*close)(void *sink);
    bool has_tables; /* a lane with a key is upserted, and one with none is added to */
} cv_sink_type;

typedef enum {
    CV_READ_RECORDS,
    CV_READ_WAIT,
    CV_READ_END,
    CV_READ_FAILED,
    CV_READ_CHANGED, /* no records: going on from the saved position may repeat some */
} cv_read_status;

/* What a source that has nothing yet is waiting for. Both start out as "nothing". */
typedef struct {
    cv_nanos until; /* by cv_now() */
    int fd;         /* to become readable */
    /* The source cannot go on until acknowledge. If read comes first, there will be none. */
    bool for_acknowledge;
} cv_wait;

typedef struct {
    /* position is what the last saved state holds of this source, or NULL. */
    bool (*open)(const void *options, const cv_store_env *env, yyjson_val *position, void **source,
                 cv_err *err);
    /* Appends about CV_BATCH_BYTES of records, or what has come. It does not wait for more. */
    cv_read_status (*read)(void *source, cv_batch *out, cv_wait *wait, cv_err *err);
    /* Optional. Appends the JSON value from which open goes on after the records read so far.
     * Without it, the engine resumes by reading from the start and checking what it skips. */
    void (*position)(void *source, cv_buf *out);
    /* Optional, for a source that keeps its own position: everything made from the records read
     * so far is durable. It comes with the first checkpoint after them. */
    bool (*acknowledge)(void *source, cv_err *err);
    void (*close)(void *source);
} cv_source_type;

/* A store as a pipeline names it. */
typedef struct cv_store cv_store;

typedef struct cv_store_type {
    const char *name;
    /* A store is written as a URL or path, or as a mapping with 'url' or with the type's key. */
    bool (*claims)(cv_str url); /* optional */
    const char *key;            /* optional */
    /* Decoded into a zeroed struct of options_size. A lone URL is read as {url: URL}. */
    const cv_field *fields;
    size_t options_size;
    /* Optional. Checks the options further, and fills in the store's traits. No I/O. */
    bool (*prepare)(cv_decoder *d, const cv_node *node, cv_store *store, cv_err *err);
    const cv_sink_type *sink;     /* NULL if it cannot be written */
    const cv_source_type *source; /* NULL if it cannot be read */
    bool has_own_protocol;        /* it uses the network, and not through HTTP */
} cv_store_type;

struct cv_store {
    const cv_store_type *type;
    void *options;
    bool is_source;
    bool is_parsed;    /* the engine parses each record, and rejects those that are not JSON */
    const char *label; /* for messages; it may hold secrets */
    const struct cv_http_config *http; /* the pipeline's 'http', for stores that make requests */
    struct cv_mapping *mapping;        /* where its request is an operation of the API */
    /* Traits. */
    const char
        *identity;   /* as a source, what its position belongs to; by default all its settings */
    bool prompt;     /* as a sink, it rejects a record before write returns, or not at all */
    bool endless;    /* as a source */
    bool read_once;  /* as a source, it cannot be read from its start again */
    bool redelivers; /* as a source, it gives records again that a table has committed */
    cv_nanos linger; /* as a sink, how long it would like to go between calls of sync */
    bool sends;      /* as a sink, it makes idempotency keys from its lanes' run */
    bool one_output; /* as a sink, all lanes share it, so the engine tags records with their stream
                      */
    bool in_turn;    /* as a sink, finite streams must write one after the other */
    bool resumable;  /* as a sink, a later run can add to what this one wrote */
};

extern const cv_form cv_source_form, cv_sink_form;
/* The caller has set store->is_source and store->http. */
bool cv_store_decode(cv_decoder *d, const cv_node *node, cv_store *store, cv_err *err);
