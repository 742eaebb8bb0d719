/* engine.h: what the files of the engine share.
 *
 *   intake, live ─┐
 *   task ─► fetch ┴─► items ─► chain ─► port ─► sinks
 *     ▲                                  │
 *     └────────── child flows ◄──────────┘
 *
 * A flow is a stream at work. The loop advances each flow as far as it can go without waiting.
 * Between two turns of the loop these hold, which is why a checkpoint may come at any turn:
 *
 *  - Every port's batch is empty: what has left a fetch is in a sink, in a child's queue, or held
 *    for its turn. No checkpoint is made while records are held.
 *  - A task is in exactly one place: queued, parked, or inside a fetch.
 *  - Only a flow's oldest fetch has given items, so the others can start anew after a crash. */
#pragma once

#include "base/table.h"
#include "engine/cursor.h"
#include "engine/run.h"
#include "engine/saved.h"
#include "engine/state.h"
#include "engine/task.h"
#include "http/http.h"
#include "step/chain.h"

typedef struct cv_run cv_run;
typedef struct cv_flow cv_flow;
typedef struct cv_fetch cv_fetch;

/* A store that is being written. */
typedef struct {
    const cv_store *store;
    const cv_sink_type *type;
    void *handle;
    CV_VEC(cv_lane) lanes;
    CV_VEC(cv_flow *) owners; /* of each lane; NULL for dead letters */
    bool *published;          /* of each lane: a run that died while publishing had got past it */
    bool tags, is_open;
} cv_sink;

typedef struct {
    cv_sink *sink;
    size_t lane;
} cv_target;

/* An outlet at work. */
typedef struct {
    const cv_outlet *outlet;
    cv_flow *flow;
    cv_batch batch;
    CV_VEC(cv_target) targets;
    bool in_turn;
    cv_spool held; /* batches that wait for the flow's turn */
} cv_port;

/* Flows that are published, resumed and started over together: a tree of streams, or all the
 * finite trees that share an output. */
typedef struct {
    bool live, resumable;
    bool spoiled; /* a record was lost, so no position may move on */
    bool tainted; /* and no cursor can make up for it, so nothing may */
    enum { CV_GROUP_RUNNING, CV_GROUP_PUBLISHING, CV_GROUP_PUBLISHED } phase;
} cv_group;

/* The saved cursor of each input, as JSON. */
typedef struct {
    uint64_t id;
    char *saved;
} cv_cursor_entry;

typedef struct {
    int64_t first, last;
} cv_id_range;

typedef CV_VEC(cv_id_range) cv_ids;

struct cv_flow {
    cv_run *run;
    const cv_stream *stream;
    cv_books *books;
    cv_group *group;
    cv_flow *parent;
    CV_VEC(cv_flow *) children;
    bool selected, muted; /* a muted flow only feeds its children */
    cv_client *client;
    cv_chain **chains; /* for each rule */

    CV_VEC(cv_port *) ports; /* the first feeds the children */
    cv_json parsed;          /* the record in hand, where there is no request */

    bool sends; /* it writes to an API, with keys that are made from run_id */
    bool started, finished, failed;
    bool doubts_filter, takes_repeats; /* the server has sent items from before the cursor */
    cv_nanos next_poll; /* of a root: 0 before its first pass, CV_NEVER once its last has begun */
    cv_store_env source_env;
    struct cv_intake *intake;
    struct cv_live_source *live;
    cv_cursor *own_cursor; /* of a flow with no request */

    cv_tasks queue, parked;  /* parked tasks have failed, and wait for the next pass */
    size_t excused;          /* parked tasks that do not make the exit status 1 */
    cv_table parked_cursors; /* for each, whether a pass from its start is parked */
    CV_VEC(cv_fetch *) fetches, spares;
    size_t page_bytes; /* in pages that wait for an older fetch */
    uint64_t sheets_given;

    /* Saved in the state. */
    uint64_t run_id;
    int64_t next_ordinal, failures, unanswered;
    CV_VEC(cv_cursor_entry) cursors;
    cv_table cursor_index;
    cv_batch owed;            /* letters of failures that a cursor has passed */
    uint64_t last_owed_input; /* the hash of the latest that is an input */
    cv_buf position;          /* JSON: of an endless source, or the validators of a poll */
    int64_t read_count;       /* of a finite source, with a hash of those records */
    uint64_t read_hash;
    cv_buf kept;                   /* JSON: all that, as of the last publish */
    cv_ids pass_letters, standing; /* the dead letters of this pass, and of those that stand */

    uint64_t unaccepted;    /* failures that make the exit status 1 */
    uint64_t owed_failures; /* those of them that paying the debts makes good */
    uint64_t outages, outages_in_a_row;
    CV_VEC(uint64_t) recent_failures; /* for on_error.window */
    cv_target letter_target;
    cv_batch letters;
    int64_t last_letter;    /* its id; 0 if this run has given none */
    uint64_t stale_letters; /* that a redrive has not tried */
};

/* What must follow an attempt. Where several reasons meet, the last of these wins. */
typedef enum {
    CV_THEN_END,
    CV_THEN_NEW_PASS, /* it only publishes the last run's, which left work or had other settings */
    CV_THEN_START_OVER, /* the saved passes cannot be gone on with */
    CV_THEN_REPLACE,    /* the state names a restart that is not done, which the lanes must know */
} cv_sequel;

struct cv_run {
    const cv_plan *plan;
    const cv_run_options *options;
    cv_log *log;
    cv_arena arena;
    cv_http *http;
    cv_store_env env;
    void *databases;
    cv_flow *flows; /* one for each stream */
    CV_VEC(cv_sink *) sinks;
    CV_VEC(cv_group *) groups;
    cv_state state;
    struct cv_redrive *redrive;

    cv_buf other_streams; /* JSON members: the state of the streams that do not run */
    cv_buf other_marks;   /* and the marks of their senders */
    /* How this attempt treats the saved state. */
    bool drop_passes;
    bool *replacing; /* for each stream: a restart has yet to replace what it had appended */
    cv_sequel sequel;

    bool stopping; /* finish what is in hand, save, and end */
    bool limit_reached;
    bool limit_cut_item; /* not all the records of the last item were written */
    bool ending;
    bool broken; /* a sink failed: end at once, and save nothing */
    bool pipe_closed;
    uint64_t written;
    size_t turn; /* the flow that may write to sinks that take turns */
    size_t ports_holding;
    cv_batch tagged;

    bool unsaved; /* something has moved since the last checkpoint */
    cv_nanos checkpoint_every, next_checkpoint;
    cv_nanos again; /* when the loop must turn again, at the latest */
    CV_VEC(int) fds;
};

// NOLINTBEGIN(bugprone-macro-parentheses): flow is a name to declare
#define CV_EACH_FLOW(flow, run)                                                                    \
    for (cv_flow *flow = (run)->flows; flow < (run)->flows + (run)->plan->stream_count; flow++)    \
        if (flow->selected)
// NOLINTEND(bugprone-macro-parentheses)

static inline void cv_run_wake_at(cv_run *run, cv_nanos when) {
    run->again = CV_MIN(run->again, when);
}

static inline const cv_flow *cv_flow_root(const cv_flow *flow) {
    return flow->parent ? cv_flow_root(flow->parent) : flow;
}

static inline bool *cv_flow_replacing(const cv_flow *flow) {
    return &flow->run->replacing[flow - flow->run->flows];
}

static inline void cv_run_then(cv_run *run, cv_sequel sequel) {
    run->sequel = CV_MAX(run->sequel, sequel);
}

/* Whether this pass takes the place of the earlier ones. */
static inline bool cv_flow_replaces(const cv_flow *flow) {
    return (flow->stream->mode == CV_REPLACE || *cv_flow_replacing(flow)) && !flow->run->redrive;
}

/* Nothing that this attempt does may be saved. */
static inline bool cv_run_is_void(const cv_run *run) {
    return run->sequel >= CV_THEN_START_OVER;
}

/* No more items may be handled. */
static inline bool cv_run_halted(const cv_run *run) {
    return run->broken || run->limit_reached || cv_run_is_void(run);
}

/* wiring.c */
bool cv_run_wire(cv_run *run, cv_books *books, cv_err *err);
void cv_run_unwire(cv_run *run);

/* watch.c: waits for news, for fds or until again, and lets any watcher look first. */
void cv_run_wait(cv_run *run);

/* flow.c */
void cv_flow_advance(cv_flow *flow);
/* Whether the flow's descendants can take more: another page, or, mid_page, more of this one. */
bool cv_flow_has_room(const cv_flow *flow, bool mid_page);
/* The same, of the flow's own input. */
bool cv_flow_can_take(const cv_flow *flow, bool mid_page);
/* Whether the test holds for the flow or one of its descendants. */
bool cv_any_flow(const cv_flow *flow, bool (*test)(const cv_flow *));
/* Whether the flow and its descendants have nothing in hand. */
bool cv_flow_is_drained(const cv_flow *flow);
/* Says why, and ends the flow; a poll only ends its pass. */
void cv_flow_fail(cv_flow *flow, const cv_err *cause);
/* Ends the flow, and those that feed it. */
void cv_flow_abandon(cv_flow *flow);
/* For a saved page that cannot be gone on from: what an earlier run staged must not stay. */
void cv_flow_lose_place(cv_flow *flow);
/* Puts the tasks of its fetches back in the queue, each with its progress. */
void cv_flow_recall_fetches(cv_flow *flow);
void cv_flow_add_input(cv_flow *flow, cv_str json);

/* items.c */
/* Takes an item through the cursor, which may be NULL, and a rule's steps. */
cv_admission cv_flow_handle(cv_flow *flow, const cv_rule *rule, cv_cursor *cursor, cv_scope *scope,
                            bool raw);
/* Gives a flow its input: as tasks, or with no request straight to its steps. */
void cv_flow_feed(cv_flow *flow, const cv_batch *batch);
void cv_flow_feed_one(cv_flow *flow, const cv_batch *batch, size_t index);
/* Whether it has neither a request nor steps, so that its input need not be parsed. */
bool cv_flow_only_passes_on(const cv_flow *flow);
/* Ends the pass of a flow that has no request. */
void cv_flow_end_input(cv_flow *flow, bool complete);
/* For what should have been an item, and cannot be read. */
void cv_flow_reject_text(cv_flow *flow, cv_str text, const cv_err *cause);
cv_cursor *cv_flow_begin_cursor(cv_flow *flow, uint64_t id, yyjson_val *progress);
void cv_flow_finish_cursor(cv_flow *flow, uint64_t id, cv_cursor *cursor, bool complete);
void cv_flow_set_cursor(cv_flow *flow, uint64_t id, cv_str saved);

/* output.c */
bool cv_port_drain(void *context);
bool cv_port_flush(void *context, cv_nanos *again);
void cv_run_flush_sinks(cv_run *run, cv_nanos *again);
void cv_flow_drain(cv_flow *flow);
void cv_port_send(cv_port *port, const cv_batch *batch);
void cv_target_write(cv_run *run, cv_target target, const cv_batch *batch);
void cv_run_pass_turn(cv_run *run);
void cv_run_break(cv_run *run, const cv_err *cause);
/* What writing a record again would do: double it in a file or table, or change nothing. */
bool cv_flow_adds_rows(const cv_flow *flow);
bool cv_flow_appends(const cv_flow *flow); /* and a later run would double it too */
bool cv_flow_only_upserts(const cv_flow *flow);

/* faults.c */
typedef enum { CV_STAGE_INPUT, CV_STAGE_ITEM, CV_STAGE_RECORD } cv_stage;
extern const char *const cv_stage_names[];
enum { CV_LETTER_VERSION = 1 };

typedef struct {
    cv_stage stage;
    cv_str record, input; /* JSON; input may be empty */
    bool raw, unanswered;
    int status;        /* of the reply that an item came in */
    const char *table; /* the outlet and store that refused a record */
    const char *store;
    const cv_err *cause;
    cv_str progress; /* JSON of how far an input's pages had come; may be empty */
    cv_str partial;  /* JSON of what a step had made of the item; may be empty */
    uint64_t nonce;  /* of a store's refusal */
} cv_fault;

/* Counts and names a failure. Returns whether state may pass it. */
bool cv_flow_fault(cv_flow *flow, const cv_fault *fault);
/* For a failure that state may not pass, and that nothing will try again. */
void cv_flow_lose(cv_flow *flow, bool cursor_owes_it);
/* For an item that a stop ends in the middle of its steps: state may not pass it either. */
void cv_flow_cut_item(cv_flow *flow);
void cv_run_reject(void *context, cv_refusal refusal);

/* letters.c */
void cv_letter_write(const cv_flow *flow, const cv_fault *fault, cv_batch *letters);
/* Puts it back into the flow at the stage where it failed. False if it cannot be read. */
bool cv_letter_try(cv_flow *flow, yyjson_val *letter, cv_err *err);
/* Writes the flows' letters to their stores. Returns whether there were any. */
bool cv_run_post_letters(cv_run *run);

/* standing.c */
bool cv_flow_tracks_letters(const cv_flow *flow);
/* Comes before a dead letter is written. */
void cv_flow_number_letter(cv_flow *flow);
/* Comes when the pass is published: its letters stand, and perhaps no others. */
void cv_flow_stand_by_letters(cv_flow *flow, bool these_only);
void cv_ids_save(const cv_ids *ids, const char *key, cv_buf *out);
void cv_ids_restore(cv_ids *ids, yyjson_val *saved);
bool cv_letter_is_stale(const cv_flow *flow, yyjson_val *letter);

/* debts.c: has the state keep what it takes to try a failure again, where no pass would bring it.
 */
typedef enum { CV_OWES_NOTHING, CV_OWES_ITEM, CV_OWES_INPUT } cv_debt;
cv_debt cv_flow_owe_item(cv_flow *flow, const cv_fault *fault);
bool cv_flow_owe_record(cv_flow *flow, const cv_lane *lane, const cv_fault *fault);
/* For the rest of a batch that the limit keeps from a flow's steps. */
bool cv_flow_owe_inputs(cv_flow *flow, const cv_batch *batch, size_t first);
/* Each run and each pass begins with this. */
void cv_flow_pay_debts(cv_flow *flow);
/* Whether the next run must repeat this pass, and would add its records a second time. */
bool cv_flow_is_withheld(const cv_flow *flow);

/* intake.c: a root flow's store. */
void cv_intake_open(cv_flow *flow);
void cv_intake_advance(cv_flow *flow);
/* After a checkpoint. */
void cv_intake_acknowledge(cv_flow *flow);
void cv_intake_close(cv_flow *flow);
/* Reads a source, and has the loop wait for it if it has nothing yet. */
cv_read_status cv_run_read(cv_run *run, const cv_store *store, void *source, cv_batch *batch,
                           cv_err *err);

/* live.c: a root flow's endless body or WebSocket. */
void cv_live_advance(cv_flow *flow);
void cv_live_close(cv_flow *flow);

/* checkpoint.c */
void cv_run_checkpoint(cv_run *run);
/* The first half of a checkpoint: every record is then stored or rejected. */
bool cv_run_settle_sinks(cv_run *run, cv_err *err);
/* Publishes the chosen lanes, and sets *any if there are some. */
bool cv_sink_publish(cv_sink *sink, bool (*chosen)(const cv_sink *, size_t), bool *any,
                     cv_err *err);
/* What a saved pass must match to be gone on with. */
uint64_t cv_flow_print(const cv_flow *flow);
/* The same for one that only needs publishing: where its records come from and go to. */
uint64_t cv_flow_route_print(const cv_flow *flow);
/* Overwrites out with the name of a lane's mark. */
void cv_lane_key(const cv_run *run, const cv_store *store, const char *lane, cv_buf *out);

/* resume.c: takes up the saved state, and begins every lane. */
bool cv_run_resume(cv_run *run, cv_err *err);

/* redrive.c */
void cv_redrive_open(cv_run *run);
void cv_redrive_advance(cv_run *run);
bool cv_redrive_is_reading(const cv_run *run);
/* Puts the letters that failed again in the place of the old ones. */
void cv_redrive_finish(cv_run *run);
void cv_redrive_close(cv_run *run);
