/* Packs records into parcels: their requests, their idempotency keys and what ties them. */
#include "base/encode.h"
#include "store/http/delivery.h"

typedef struct {
    int64_t count;   /* of the records packed since the lane's run began; it is the mark */
    uint64_t seed;   /* tells this lane's keys from those of the run's other lanes */
    cv_parcel *open; /* a batch that is still filling */
    cv_nanos due;
} lane_state;

typedef struct {
    const cv_http_store_options *options;
    const cv_lane *lanes;
    lane_state *states;
    size_t lane_count;
    cv_courier *courier;
    bool sends_records; /* they are the body */
    bool ties_urls;
    cv_json parsed;
    cv_buf text, scratch;
} http_sink;

static void close_sink(void *handle) {
    http_sink *sink = handle;
    cv_courier_free(sink->courier);
    cv_json_drop(&sink->parsed);
    cv_buf_drop(&sink->text);
    cv_buf_drop(&sink->scratch);
    free(sink->states);
    free(sink);
}

static bool open_sink(const void *options, const cv_store_env *env, const cv_lane *lanes,
                      size_t lane_count, void **out, cv_err *err) {
    http_sink *sink = CV_NEW(http_sink);
    *sink = (http_sink){options, lanes, cv_alloc(lane_count * sizeof(lane_state)), lane_count,
                        cv_courier_new(options, env)};
    const cv_request_template *request = sink->options->request;
    cv_str method = cv_str_of(request->method);
    bool reads = cv_method_is_safe(request->method);
    sink->sends_records = !request->has_body && !reads && !cv_str_is(method, "DELETE");
    sink->ties_urls = !reads && !cv_str_is(method, "POST");
    uint64_t seed = cv_hash(request->url.source, cv_hash(method, 0));
    for (size_t i = 0; i < lane_count; i++)
        sink->states[i].seed = cv_hash(cv_str_of(lanes[i].stream), seed);
    if (sink->options->probe.count && !cv_courier_probe(sink->courier, err)) {
        close_sink(sink);
        return false;
    }
    *out = sink;
    return true;
}

static bool begin(void *handle, size_t lane, yyjson_val *mark, bool *lost, cv_err *err) {
    http_sink *sink = handle;
    cv_str_to_int(cv_json_str(mark), &sink->states[lane].count);
    return true;
}

static void mark(void *handle, size_t lane, cv_buf *out) {
    const http_sink *sink = handle;
    cv_buf_add_int(out, sink->states[lane].count);
}

/* The parcel's one record, or the array of its batch. */
static cv_str as_json(http_sink *sink, const cv_batch *records) {
    if (!sink->options->batch.count)
        return cv_batch_json(records, 0, &sink->scratch);
    sink->text.len = 0;
    for (size_t i = 0; i < records->records.count; i++) {
        cv_buf_addc(&sink->text, i ? ',' : '[');
        cv_buf_add(&sink->text, cv_batch_json(records, i, &sink->scratch));
    }
    cv_buf_addc(&sink->text, ']');
    return cv_buf_str(&sink->text);
}

static void set_body(const http_sink *sink, cv_parcel *parcel, cv_str json) {
    const cv_batch *records = &parcel->records;
    const char *type = "application/json";
    cv_str body = json;
    if (!sink->options->batch.count && records->records.at[0].raw) {
        type = "text/plain; charset=utf-8";
        body = cv_batch_record(records, 0);
    } else if (sink->options->batch.format == CV_BATCH_JSONL) {
        type = "application/x-ndjson";
        body = cv_buf_str(&records->text);
    }
    cv_buf_set(&parcel->request.body, body);
    parcel->request.content_type = sink->options->request->untyped ? NULL : type;
}

static void add_idempotency_key(const lane_state *state, cv_parcel *parcel) {
    cv_buf *headers = &parcel->request.headers;
    if (cv_headers_get(cv_buf_str(headers), CV_STR("idempotency-key")).ptr)
        return;
    uint64_t halves[] = {parcel->nonce, cv_hash(cv_buf_str(&parcel->records.text), state->seed)};
    cv_buf_adds(headers, "Idempotency-Key: ");
    cv_hex_encode((cv_str){(const char *)halves, sizeof halves}, headers);
    cv_buf_addc(headers, '\n');
}

/* A graph element's key is its id. */
static void tie_by_key(http_sink *sink, cv_parcel *parcel, yyjson_val *record) {
    const cv_lane *lane = parcel->lane;
    yyjson_val *element = cv_json_get(record, CV_STR("element"));
    sink->scratch.len = 0;
    if (!lane->key.count)
        cv_json_write(&sink->scratch, cv_json_get(element ? element : record, CV_STR("id")));
    for (size_t i = 0; i < lane->key.count; i++) {
        cv_json_write(&sink->scratch, cv_json_get(record, cv_str_of(lane->key.at[i])));
        cv_buf_addc(&sink->scratch, ',');
    }
    CV_PUSH(parcel->ties, cv_hash(cv_buf_str(&sink->scratch), 0));
}

static bool address(http_sink *sink, const lane_state *state, cv_parcel *parcel, cv_err *err) {
    const cv_http_store_options *options = sink->options;
    cv_request *request = &parcel->request;
    bool has_key = parcel->lane->key.count || parcel->lane->graph;
    cv_str json = as_json(sink, &parcel->records);
    if ((has_key || options->reads_item) && !cv_json_parse(&sink->parsed, json, err))
        return false;
    yyjson_val *item = sink->parsed.root, stream = cv_json_string(cv_str_of(parcel->lane->stream));
    cv_binding bindings[] = {{CV_STR("item"), item}, {CV_STR("stream"), &stream}};
    cv_render context = {.bindings = bindings, .binding_count = CV_COUNT(bindings)};
    if (!cv_request_render(options->request, &options->http, &context, request, err))
        return cv_wrap(err, "request");
    if (sink->sends_records)
        set_body(sink, parcel, json);
    request->repeatable = true;
    request->must_land = !cv_method_is_safe(request->method);
    if (request->must_land)
        add_idempotency_key(state, parcel);
    if (sink->ties_urls)
        CV_PUSH(parcel->ties, cv_hash(cv_buf_str(&request->url), 0));
    if (has_key && !options->batch.count)
        tie_by_key(sink, parcel, item);
    if (has_key && options->batch.count)
        for (yyjson_arr_iter batch = yyjson_arr_iter_with(item); yyjson_arr_iter_has_next(&batch);)
            tie_by_key(sink, parcel, yyjson_arr_iter_next(&batch));
    return true;
}

static bool seal(http_sink *sink, lane_state *state, cv_err *err) {
    cv_parcel *parcel = state->open;
    state->open = NULL;
    state->count += (int64_t)parcel->records.records.count;
    /* A run that goes on from a checkpoint packs the same records at the same counts again. */
    parcel->nonce = parcel->lane->run + (uint64_t)state->count;
    if (parcel->lane->nonce && !sink->options->batch.count)
        parcel->nonce = parcel->lane->nonce;
    if (address(sink, state, parcel, err))
        return cv_courier_post(sink->courier, parcel, err);
    cv_courier_refuse(sink->courier, parcel, err);
    return true;
}

static bool write_records(void *handle, size_t lane, const cv_batch *batch, cv_err *err) {
    http_sink *sink = handle;
    lane_state *state = &sink->states[lane];
    const cv_http_store_options *options = sink->options;
    for (size_t i = 0; i < batch->records.count; i++) {
        cv_str record = cv_batch_record(batch, i);
        size_t with_brackets = record.len + strlen("[]");
        if (state->open &&
            state->open->records.text.len + with_brackets > (size_t)options->batch.size &&
            !seal(sink, state, err))
            return false;
        if (!state->open) {
            state->open = cv_courier_parcel(sink->courier, &sink->lanes[lane]);
            state->due = options->batch.count ? cv_now() + options->batch.every : 0;
        }
        cv_batch *records = &state->open->records;
        cv_batch_add(records, record, batch->records.at[i].raw);
        if ((int64_t)records->records.count >= options->batch.count && !seal(sink, state, err))
            return false;
    }
    return true;
}

static bool seal_due(http_sink *sink, cv_nanos now, cv_nanos *next, cv_err *err) {
    for (lane_state *state = sink->states; state < sink->states + sink->lane_count; state++) {
        if (state->open && state->due <= now && !seal(sink, state, err))
            return false;
        if (state->open)
            *next = CV_MIN(*next, state->due);
    }
    return true;
}

static bool flush(void *handle, cv_nanos *again, cv_err *err) {
    http_sink *sink = handle;
    return seal_due(sink, cv_now(), again, err) && cv_courier_advance(sink->courier, err);
}

static bool sync_sink(void *handle, cv_err *err) {
    http_sink *sink = handle;
    cv_nanos never = CV_NEVER;
    return seal_due(sink, CV_NEVER, &never, err) && cv_courier_finish(sink->courier, err);
}

const cv_sink_type cv_http_sink = {.open = open_sink,
                                   .begin = begin,
                                   .write = write_records,
                                   .flush = flush,
                                   .sync = sync_sink,
                                   .mark = mark,
                                   .close = close_sink};
