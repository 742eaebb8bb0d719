/* From the engine to the host. The engine fills one parcel while the host reads the other, and a
 * pull swaps them. A checkpoint's commit waits for the host, so no state can pass it. */
#include "library/library.h"

#define FULL_PARCEL_BYTES (4 * CV_BATCH_BYTES)

static bool sink_open(const void *options, const cv_store_env *env, const cv_lane *lanes,
                      size_t lane_count, void **sink, cv_err *err) {
    culvert *pipeline = cv_pipeline_of(options);
    *sink = pipeline;
    pipeline->out.lanes = lanes;
    return true;
}

static bool sink_claim(void *sink, const char *name, cv_buf *state, cv_err *err) {
    culvert *pipeline = sink;
    cv_buf_add(state, cv_buf_str(&pipeline->out.offered_state));
    return true;
}

static void announce(culvert *pipeline) {
    pipeline->out.unannounced_bytes = 0;
    pipeline->out.announced_at = cv_now();
    pthread_cond_broadcast(&pipeline->changed);
}

/* An empty error ends the run quietly, as a closed pipe does. */
static bool host_has_left(cv_err *err) {
    return cv_fail(err, "%s", "");
}

static bool add_to_parcel(culvert *pipeline, const char *stream, const cv_batch *batch) {
    CV_LOCK(pipeline);
    cv_parcel *parcel = &pipeline->out.filling;
    while (parcel->text.len >= FULL_PARCEL_BYTES && !pipeline->final)
        cv_pipeline_wait(pipeline, CV_NEVER);
    cv_buf_add(&parcel->text, cv_buf_str(&batch->text));
    for (size_t i = 0; i < batch->records.count; i++)
        CV_PUSH(parcel->records, (culvert_record){NULL, cv_batch_record(batch, i).len, stream,
                                                  batch->records.at[i].raw});
    return !pipeline->final;
}

static bool sink_write(void *sink, size_t lane, const cv_batch *batch, cv_err *err) {
    culvert *pipeline = sink;
    cv_outbox *out = &pipeline->out;
    if (!add_to_parcel(pipeline, out->lanes[lane].stream, batch))
        return host_has_left(err);
    out->unacknowledged = true;
    out->unannounced_bytes += batch->text.len;
    if (out->unannounced_bytes >= CV_BATCH_BYTES)
        announce(pipeline);
    return true;
}

/* A lone record wakes the host at once. In a flood, waking it for each page would cost more. */
static bool sink_flush(void *sink, cv_nanos *again, cv_err *err) {
    culvert *pipeline = sink;
    cv_nanos due = pipeline->out.announced_at + CV_MILLISECOND;
    if (pipeline->out.unannounced_bytes && cv_now() >= due)
        announce(pipeline);
    else if (pipeline->out.unannounced_bytes)
        *again = CV_MIN(*again, due);
    return true;
}

static bool sink_commit(void *sink, cv_str state, cv_err *err) {
    culvert *pipeline = sink;
    cv_outbox *out = &pipeline->out;
    CV_LOCK(pipeline);
    bool state_is_new = pipeline->state && !cv_str_eq(state, cv_buf_str(&out->offered_state));
    if (!state_is_new && !out->unacknowledged)
        return true;
    if (state_is_new)
        cv_buf_set(&out->offered_state, state);
    out->checkpoint = CV_CHECKPOINT_OFFERED;
    announce(pipeline);
    while (out->checkpoint && !pipeline->final)
        cv_pipeline_wait(pipeline, CV_NEVER);
    out->unacknowledged = out->checkpoint != CV_NO_CHECKPOINT;
    return !out->unacknowledged || host_has_left(err);
}

static void sink_close(void *sink) {
}

const cv_sink_type cv_outbox_sink = {.open = sink_open,
                                     .claim = sink_claim,
                                     .write = sink_write,
                                     .flush = sink_flush,
                                     .commit = sink_commit,
                                     .close = sink_close};

static bool has_news(const culvert *pipeline) {
    return pipeline->final || pipeline->out.filling.records.count ||
           pipeline->out.checkpoint == CV_CHECKPOINT_OFFERED;
}

static culvert_status take_parcel(culvert *pipeline, cv_nanos deadline) {
    cv_outbox *out = &pipeline->out;
    CV_LOCK(pipeline);
    cv_pipeline_start(pipeline);
    while (!has_news(pipeline) && cv_pipeline_wait(pipeline, deadline))
        continue;
    if (pipeline->final && (pipeline->final != CULVERT_FAILED || !out->filling.records.count))
        return pipeline->final;
    cv_parcel empty = out->pulled;
    out->pulled = out->filling;
    out->filling = empty;
    if (out->pulled.text.len >= FULL_PARCEL_BYTES)
        pthread_cond_broadcast(&pipeline->changed);
    if (out->checkpoint != CV_CHECKPOINT_OFFERED)
        return CULVERT_OK;
    out->checkpoint = CV_CHECKPOINT_PULLED;
    cv_buf_set(&out->pulled_state, cv_buf_str(&out->offered_state));
    cv_buf_cstr(&out->pulled_state);
    return CULVERT_CHECKPOINT;
}

culvert_status culvert_pull(culvert *pipeline, int timeout_ms, const culvert_record **records,
                            size_t *count) {
    cv_parcel *parcel = &pipeline->out.pulled;
    parcel->text.len = parcel->records.count = 0;
    culvert_status status =
        take_parcel(pipeline, timeout_ms < 0 ? CV_NEVER : cv_now() + timeout_ms * CV_MILLISECOND);
    const char *data = parcel->text.ptr;
    for (size_t i = 0; i < parcel->records.count; i++) {
        parcel->records.at[i].data = data;
        data += parcel->records.at[i].size + 1;
    }
    *records = parcel->records.at;
    *count = parcel->records.count;
    return status;
}

const char *culvert_state(const culvert *pipeline) {
    return cv_buf_str(&pipeline->out.pulled_state).ptr;
}

culvert_status culvert_ack(culvert *pipeline) {
    CV_LOCK(pipeline);
    if (!pipeline->final && pipeline->out.checkpoint == CV_CHECKPOINT_PULLED) {
        pipeline->out.checkpoint = CV_NO_CHECKPOINT;
        pthread_cond_broadcast(&pipeline->changed);
    }
    return pipeline->final;
}

static void drop_parcel(cv_parcel *parcel) {
    cv_buf_drop(&parcel->text);
    free(parcel->records.at);
}

void cv_outbox_drop(cv_outbox *out) {
    drop_parcel(&out->filling);
    drop_parcel(&out->pulled);
    cv_buf_drop(&out->offered_state);
    cv_buf_drop(&out->pulled_state);
}
