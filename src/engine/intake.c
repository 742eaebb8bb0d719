/* Reads a root flow's store.
 *
 * A source with no position of its own is resumed by reading it again: the records that the last
 * run took are passed over, and their hash must be what it was.
 *
 * A source that keeps its own position is acknowledged only when nothing made from its records is
 * still in hand. So its flow settles: it stops reading, drains, and has a checkpoint made. Such a
 * source may be shared with other processes, and is read no further ahead than keeps this one busy.
 */
#include "engine/fetch.h"

enum { SHARED_INPUTS_PER_SLOT = 2 };
#define TURN_LENGTH (20 * CV_MILLISECOND)

struct cv_intake {
    void *source;
    cv_batch batch;
    size_t taken; /* of the batch */
    int64_t seen; /* records read since the start, with their hash */
    uint64_t hash;
    bool ended, unacknowledged, settling, said_stuck;
};

static cv_read_status read_store(cv_run *run, const cv_store *store, void *source, cv_batch *batch,
                                 cv_wait *wait, cv_err *err) {
    *wait = (cv_wait){CV_NEVER, -1};
    cv_batch_truncate(batch, 0);
    cv_read_status status = store->type->source->read(source, batch, wait, err);
    cv_run_wake_at(run, status == CV_READ_WAIT && !wait->for_acknowledge ? wait->until : 0);
    if (status == CV_READ_WAIT && wait->fd >= 0)
        CV_PUSH(run->fds, wait->fd);
    return status;
}

cv_read_status cv_run_read(cv_run *run, const cv_store *store, void *source, cv_batch *batch,
                           cv_err *err) {
    cv_wait wait;
    return read_store(run, store, source, batch, &wait, err);
}

static bool is_shared(const cv_flow *flow) {
    return flow->stream->source->type->source->acknowledge;
}

static bool makes_requests(const cv_flow *flow) {
    return flow->stream->request;
}

static bool has_failed(const cv_flow *flow) {
    return flow->failed;
}

static bool is_busy(const cv_flow *flow) {
    size_t inputs = flow->queue.count;
    for (size_t i = 0; i < flow->fetches.count; i++)
        inputs += flow->fetches.at[i]->phase == CV_FETCHING;
    return inputs && inputs / SHARED_INPUTS_PER_SLOT >= (size_t)flow->stream->http.concurrency;
}

static void fail(cv_flow *flow, cv_err *err) {
    cv_wrap(err, "from");
    cv_flow_end_input(flow, false);
    cv_flow_fail(flow, err);
    cv_intake_close(flow);
}

void cv_intake_open(cv_flow *flow) {
    const cv_store *store = flow->stream->source;
    CV_AUTO(cv_json) position = {0};
    void *source = NULL;
    cv_err err;
    flow->source_env.one_at_a_time |= is_shared(flow) && cv_any_flow(flow, makes_requests);
    if ((flow->position.len && !cv_json_parse(&position, cv_buf_str(&flow->position), &err)) ||
        !store->type->source->open(store->options, &flow->source_env, position.root, &source,
                                   &err)) {
        fail(flow, &err);
        return;
    }
    flow->intake = CV_NEW(struct cv_intake);
    flow->intake->source = source;
}

void cv_intake_close(cv_flow *flow) {
    if (!flow->intake)
        return;
    flow->stream->source->type->source->close(flow->intake->source);
    cv_batch_drop(&flow->intake->batch);
    free(flow->intake);
    flow->intake = NULL;
}

static void start_over(cv_flow *flow) {
    cv_say(flow->run->log, CV_LOG_WARNING,
           "%s: %s has changed since the last run stopped, so it starts again", flow->stream->name,
           flow->stream->source->label);
    cv_run_then(flow->run, CV_THEN_START_OVER);
}

/* Returns whether the next record is one that the last run had not taken. */
static bool count_record(cv_flow *flow) {
    struct cv_intake *intake = flow->intake;
    if (!flow->group->resumable || flow->group->live ||
        flow->stream->source->type->source->position)
        return true;
    intake->hash = cv_hash(cv_batch_record(&intake->batch, intake->taken), intake->hash);
    if (++intake->seen > flow->read_count) {
        flow->read_count = intake->seen;
        flow->read_hash = intake->hash;
        return true;
    }
    if (intake->seen == flow->read_count && intake->hash != flow->read_hash)
        start_over(flow);
    return false;
}

/* Returns whether the whole batch has been taken. */
static bool feed_batch(cv_flow *flow) {
    struct cv_intake *intake = flow->intake;
    cv_batch *batch = &intake->batch;
    if (intake->taken == batch->records.count)
        return true;
    flow->run->unsaved = intake->unacknowledged = true;
    bool in_one_piece =
        cv_flow_only_passes_on(flow) && intake->taken == 0 && intake->seen >= flow->read_count;
    for (; intake->taken < batch->records.count; intake->taken++) {
        if (!in_one_piece &&
            (cv_run_halted(flow->run) || flow->failed || !cv_flow_can_take(flow, true)))
            break;
        if (count_record(flow) && !in_one_piece)
            cv_flow_feed_one(flow, batch, intake->taken);
    }
    if (in_one_piece)
        cv_flow_feed(flow, batch);
    cv_flow_drain(flow);
    return intake->taken == batch->records.count;
}

static void note_position(cv_flow *flow) {
    const cv_source_type *type = flow->stream->source->type->source;
    if (!type->position || flow->group->spoiled || flow->run->limit_cut_item)
        return;
    flow->position.len = 0;
    type->position(flow->intake->source, &flow->position);
}

static bool awaits_acknowledgement(const cv_flow *flow) {
    return is_shared(flow) && flow->intake->unacknowledged && !flow->group->spoiled;
}

static void say_if_stuck(cv_flow *flow) {
    if (!is_shared(flow) || !flow->group->spoiled || flow->intake->said_stuck)
        return;
    flow->intake->said_stuck = true;
    cv_say(flow->run->log, CV_LOG_WARNING,
           "%s: after that failure nothing more is acknowledged, so %s will give it all again; "
           "on_error.dead_letter would let it move on",
           flow->stream->name, flow->stream->source->label);
}

/* Returns whether the flow must not read until it has acknowledged. */
static bool settle(cv_flow *flow) {
    cv_run *run = flow->run;
    struct cv_intake *intake = flow->intake;
    intake->settling = awaits_acknowledgement(flow) &&
                       (intake->settling || intake->ended || cv_now() >= run->next_checkpoint);
    if (intake->settling && cv_flow_is_drained(flow)) {
        run->next_checkpoint = 0;
        run->unsaved = true;
    } else if (awaits_acknowledgement(flow) && !intake->settling) {
        cv_run_wake_at(run, run->next_checkpoint);
    }
    return intake->settling;
}

static bool wants_more(const cv_flow *flow) {
    return !cv_run_halted(flow->run) && cv_flow_can_take(flow, false) &&
           !(is_shared(flow) && cv_any_flow(flow, is_busy));
}

/* Returns false if the source has failed. */
static bool read_batch(cv_flow *flow) {
    struct cv_intake *intake = flow->intake;
    cv_wait wait;
    cv_err err;
    cv_read_status status =
        read_store(flow->run, flow->stream->source, intake->source, &intake->batch, &wait, &err);
    intake->taken = 0;
    intake->ended =
        status == CV_READ_END || (flow->run->options->sample && intake->batch.records.count);
    intake->settling = wait.for_acknowledge;
    if (status == CV_READ_CHANGED && !flow->group->live)
        start_over(flow);
    else if (status == CV_READ_CHANGED)
        cv_say(flow->run->log, CV_LOG_WARNING,
               "%s: %s has changed since the last run stopped, so some records may come again",
               flow->stream->name, flow->stream->source->label);
    if (status != CV_READ_FAILED)
        return true;
    feed_batch(flow);
    fail(flow, &err);
    return false;
}

/* Returns whether it took records, and more may follow. */
static bool take_batch(cv_flow *flow) {
    cv_run *run = flow->run;
    struct cv_intake *intake = flow->intake;
    bool between_batches = intake->taken == intake->batch.records.count;
    say_if_stuck(flow);
    if (between_batches && settle(flow))
        return false;
    if (between_batches && !intake->ended && !(wants_more(flow) && read_batch(flow)))
        return false;
    if (!feed_batch(flow))
        return false;
    cv_run_wake_at(run, between_batches ? CV_NEVER : 0);
    note_position(flow);
    if (!intake->ended || awaits_acknowledgement(flow))
        return !intake->ended && intake->batch.records.count;
    if (intake->seen < flow->read_count)
        start_over(flow);
    cv_flow_end_input(flow, true);
    cv_intake_close(flow);
    cv_run_wake_at(run, 0);
    return false;
}

/* With one record a turn, a flow could go no faster than the slowest step or sink of any other. */
void cv_intake_advance(cv_flow *flow) {
    cv_nanos until = flow->source_env.one_at_a_time ? cv_now() + TURN_LENGTH : 0;
    while (take_batch(flow) && !flow->failed && !flow->run->stopping &&
           !flow->letters.records.count && cv_now() < until)
        continue;
}

void cv_intake_acknowledge(cv_flow *flow) {
    struct cv_intake *intake = flow->intake;
    if (!intake || !awaits_acknowledgement(flow) || intake->taken < intake->batch.records.count ||
        !cv_flow_is_drained(flow) || cv_any_flow(flow, has_failed) || flow->run->limit_cut_item)
        return;
    cv_err err;
    intake->unacknowledged = false;
    cv_run_wake_at(flow->run, 0);
    if (!flow->stream->source->type->source->acknowledge(intake->source, &err))
        fail(flow, &err);
}
