/* One transaction is under way while the next fills. Any of them can be sent twice, and one that
 * Neo4j refuses is halved until the element at fault stands alone. */
#include "store/http_wait.h"
#include "store/neo4j/neo4j.h"

#define LOAD_MAX_BYTES (4 * CV_MIB)
#define LONGEST_PAUSE (2 * CV_SECOND)

typedef struct {
    cv_batch records;
    CV_VEC(const cv_lane *) lanes; /* of each record */
} load;

typedef struct {
    const cv_neo4j_options *options;
    const cv_store_env *env;
    const cv_lane *lanes;
    cv_client *client;
    load filling, sending;
    size_t done, span; /* the call has span records of sending, after the first done */
    cv_call *call;
    bool call_has_data; /* and not the constraints that must come first */
    int64_t failures;   /* in a row, for want of the database */
    cv_nanos down_since, stop_by;
    cv_cypher cypher;
    cv_request request;
    cv_json parsed;
} neo4j_sink;

static bool open_sink(const void *options, const cv_store_env *env, const cv_lane *lanes,
                      size_t lane_count, void **out, cv_err *err) {
    neo4j_sink *sink = *out = CV_NEW(neo4j_sink);
    *sink = (neo4j_sink){options, env, lanes};
    sink->client = cv_client_new(env->http, &sink->options->http);
    cv_client_set_route(sink->client, "neo4j");
    sink->request =
        (cv_request){.method = "POST", .content_type = "application/json", .repeatable = true};
    cv_buf_adds(&sink->request.url, sink->options->endpoint);
    cv_buf_adds(&sink->request.headers, "Accept: application/json\n");
    return true;
}

static void close_sink(void *handle) {
    neo4j_sink *sink = handle;
    cv_call_free(sink->call);
    cv_batch_drop(&sink->filling.records);
    cv_batch_drop(&sink->sending.records);
    free((void *)sink->filling.lanes.at);
    free((void *)sink->sending.lanes.at);
    cv_cypher_drop(&sink->cypher);
    cv_request_drop(&sink->request);
    cv_json_drop(&sink->parsed);
    free(sink);
}

static bool read_change(neo4j_sink *sink, cv_str json, cv_graph_change *out, cv_err *err) {
    return cv_json_parse(&sink->parsed, json, err) &&
           cv_graph_change_read(sink->parsed.root, out, err);
}

static bool send_span(neo4j_sink *sink, cv_err *err) {
    sink->span = CV_MIN(sink->span, sink->sending.lanes.count - sink->done);
    cv_cypher_begin(&sink->cypher);
    for (size_t i = sink->done; i < sink->done + sink->span; i++) {
        cv_graph_change change = {0};
        if (!read_change(sink, cv_batch_record(&sink->sending.records, i), &change, err))
            return false;
        cv_cypher_add(&sink->cypher, &change);
    }
    sink->request.body.len = 0;
    sink->call_has_data = cv_cypher_write_body(&sink->cypher, &sink->request.body);
    sink->call = cv_call_start(sink->client, &sink->request);
    return true;
}

typedef enum { COMMITTED, UNAVAILABLE, BAD_ELEMENT, FATAL } outcome;

/* The first match counts. */
static const struct {
    const char *code;
    outcome outcome;
} outcomes[] = {
    {"Neo.TransientError.", UNAVAILABLE},
    {"Neo.ClientError.Cluster.", UNAVAILABLE},
    {"Neo.ClientError.Transaction.TransactionTimedOut", UNAVAILABLE},
    {"Neo.ClientError.Transaction.Terminated", UNAVAILABLE},
    {"Neo.ClientError.Transaction.LockClientStopped", UNAVAILABLE},
    {"Neo.ClientError.General.TransactionOutOfMemoryError", UNAVAILABLE},
    {"Neo.ClientError.Schema.Index", FATAL}, /* the user's is in the way of a constraint */
    {"Neo.ClientError.Statement.SyntaxError", FATAL},
    {"Neo.ClientError.Statement.AccessMode", FATAL},
    {"Neo.ClientError.Statement.", BAD_ELEMENT},
    {"Neo.ClientError.Schema.", BAD_ELEMENT},
    {"Neo.DatabaseError.Statement.ExecutionFailed", BAD_ELEMENT},
};

/* Neo4j answers 200 also where the transaction failed. */
static outcome judge(neo4j_sink *sink, cv_err *cause) {
    const cv_reply *reply = cv_call_reply(sink->call);
    CV_AUTO(cv_buf) body = {0};
    yyjson_val *errors = NULL;
    if (reply && cv_reply_read_body(reply, &body, cause) &&
        cv_json_parse(&sink->parsed, cv_buf_str(&body), cause))
        errors = yyjson_obj_get(sink->parsed.root, "errors");
    yyjson_val *first = errors ? yyjson_arr_get_first(errors) : NULL;
    cv_str code = cv_json_str(yyjson_obj_get(first, "code"));
    if (!code.len) {
        bool is_good = reply && cv_status_is_success(reply->status);
        if (is_good && yyjson_is_arr(errors) && !first)
            return COMMITTED;
        cv_call_fail(sink->call, is_good ? "this is not Neo4j's answer" : NULL, cause);
        return cv_call_may_recover(sink->call) ? UNAVAILABLE : FATAL;
    }
    cv_err_set(cause, (cv_pos){0}, "%.*s: %.*s", CV_FMT(code),
               CV_FMT(cv_json_str(yyjson_obj_get(first, "message"))));
    for (size_t i = 0; i < CV_COUNT(outcomes); i++)
        if (cv_str_starts(code, outcomes[i].code))
            return outcomes[i].outcome;
    return cv_call_may_recover(sink->call) ? UNAVAILABLE : FATAL;
}

/* err holds why the last try failed. */
static bool try_later(neo4j_sink *sink, cv_err *err) {
    const cv_neo4j_options *options = sink->options;
    cv_nanos now = cv_now();
    CV_AUTO(cv_buf) limit = {0};
    cv_duration_format(options->wait, &limit);
    if (sink->failures++ == 0) {
        sink->down_since = now;
        cv_say(sink->env->log, CV_LOG_WARNING, "waiting up to %s for %s: %s", cv_buf_cstr(&limit),
               options->address, err->text);
    }
    if (now - sink->down_since >= options->wait)
        return cv_wrap(err, "gave up on %s after %s", options->address, cv_buf_cstr(&limit));
    cv_nanos pause = cv_backoff(&options->http.retry, sink->failures, cv_chance());
    sink->request.not_before = now + CV_MIN(CV_MIN(pause, LONGEST_PAUSE), options->wait);
    return true;
}

static bool take_outcome(neo4j_sink *sink, cv_err *err) {
    outcome result = judge(sink, err);
    bool answered = !cv_call_broke(sink->call);
    cv_call_free(sink->call);
    sink->call = NULL;
    if (result == FATAL)
        return cv_wrap(err, "%s", sink->options->address);
    if (result == UNAVAILABLE) {
        sink->span -= answered ? sink->span / 2 : 0; /* it may lack time or memory for so many */
        return try_later(sink, err);
    }
    sink->failures = 0;
    if (result == COMMITTED) {
        cv_cypher_committed(&sink->cypher);
        sink->done += sink->call_has_data ? sink->span : 0;
        sink->span *= sink->call_has_data ? 2 : 1;
    } else if (sink->span > 1) {
        sink->span /= 2;
    } else {
        sink->env->reject(sink->env->engine,
                          (cv_refusal){sink->sending.lanes.at[sink->done],
                                       cv_batch_record(&sink->sending.records, sink->done), err});
        sink->done++;
    }
    return true;
}

/* Does what needs no waiting. Afterwards there is a call, or no record is left. */
static bool advance(neo4j_sink *sink, cv_err *err) {
    for (;;) {
        if (sink->call && !cv_call_done(sink->call))
            return true;
        if (sink->call && !take_outcome(sink, err))
            return false;
        if (sink->done == sink->sending.lanes.count) {
            load empty = sink->sending;
            cv_batch_truncate(&empty.records, 0);
            empty.lanes.count = sink->done = 0;
            sink->sending = sink->filling;
            sink->filling = empty;
            sink->span = sink->sending.lanes.count;
        }
        if (!sink->sending.lanes.count)
            return true;
        if (!send_span(sink, err))
            return false;
    }
}

static bool is_full(const neo4j_sink *sink) {
    return (int64_t)sink->filling.lanes.count >= sink->options->batch ||
           sink->filling.records.text.len >= LOAD_MAX_BYTES;
}

static bool is_busy(const neo4j_sink *sink) {
    return sink->call != NULL;
}

static bool run_while(neo4j_sink *sink, bool (*condition)(const neo4j_sink *), cv_err *err) {
    while (advance(sink, err)) {
        if (!condition(sink))
            return true;
        if (!cv_store_wait_for_http(sink->env, &sink->stop_by, err))
            break;
    }
    return false;
}

static bool write_records(void *handle, size_t lane, const cv_batch *batch, cv_err *err) {
    neo4j_sink *sink = handle;
    CV_AUTO(cv_buf) scratch = {0};
    for (size_t i = 0; i < batch->records.count; i++) {
        cv_str json = cv_batch_json(batch, i, &scratch);
        cv_graph_change change = {0};
        if (!read_change(sink, json, &change, err) || sink->lanes[lane].stopped) {
            sink->env->reject(sink->env->engine, (cv_refusal){&sink->lanes[lane], json, err});
            continue;
        }
        cv_batch_add(&sink->filling.records, json, false);
        CV_PUSH(sink->filling.lanes, &sink->lanes[lane]);
        if (is_full(sink) && !run_while(sink, is_full, err))
            return false;
    }
    return true;
}

static bool flush(void *handle, cv_nanos *again, cv_err *err) {
    return advance(handle, err);
}

static bool sync_sink(void *handle, cv_err *err) {
    return run_while(handle, is_busy, err);
}

const cv_sink_type cv_neo4j_sink = {.open = open_sink,
                                    .write = write_records,
                                    .flush = flush,
                                    .sync = sync_sink,
                                    .close = close_sink};
