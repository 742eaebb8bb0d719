/* Writes to Kafka. A record is durable once its delivery report has come.
 *
 * A broker refuses a whole batch for one bad message. So batches are kept within the topic's size
 * limit, and the messages of one that is refused all the same are sent again, one at a time. */
#include "store/kafka/kafka.h"

#include <stdatomic.h>

/* Where a message came from. Its delivery report points here. */
typedef struct {
    const cv_lane *lane;
    bool raw;
} origin;

typedef struct {
    const char *topic;        /* NULL where each envelope names its own */
    rd_kafka_topic_t *handle; /* of that topic */
    origin origins[2];        /* of JSON records, and of raw ones */
} outlet;

typedef struct {
    cv_kafka_client client;
    cv_arena arena;
    outlet *outlets; /* one for each lane */
    size_t outlet_count;
    atomic_uint next_partition;
    cv_kafka_stall stall;
    bool has_report; /* since the last look */

    cv_batch suspects; /* envelopes of the messages of refused batches */
    CV_VEC(origin *) suspect_origins;
    bool sending_alone;

    cv_kafka_scratch scratch;
} kafka_sink;

/* Also on librdkafka's threads. A key goes where Java's producer would put it. */
static int32_t choose_partition(const rd_kafka_topic_t *topic, const void *key, size_t key_len,
                                int32_t count, void *next_partition, void *message) {
    if (key)
        return rd_kafka_msg_partitioner_murmur2(topic, key, key_len, count, NULL, NULL);
    return (int32_t)(atomic_fetch_add((atomic_uint *)next_partition, 1) % (unsigned)count);
}

static void reject(kafka_sink *sink, const origin *from, cv_str record, const cv_err *cause) {
    const cv_store_env *env = sink->client.env;
    CV_AUTO(cv_buf) quoted = {0};
    if (from->raw)
        cv_json_write_string(&quoted, record);
    env->reject(env->engine, (cv_refusal){from->lane, from->raw ? cv_buf_str(&quoted) : record,
                                          cause, from->raw});
}

static void explain_refusal(rd_kafka_resp_err_t code, const char *topic, size_t bytes,
                            cv_err *cause) {
    if (code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE)
        cv_err_set(cause, (cv_pos){0}, "a message of %zu bytes is too large for the topic %s",
                   bytes, topic);
    else
        cv_err_set(cause, (cv_pos){0}, "the topic %s refuses the message: %s", topic,
                   rd_kafka_err2str(code));
}

static void reject_message(kafka_sink *sink, const rd_kafka_message_t *message) {
    CV_AUTO(cv_buf) envelope = {0};
    cv_str record = {message->payload, message->len};
    cv_err cause;
    if (sink->client.options->envelope) {
        cv_kafka_write_envelope(message, &envelope);
        record = cv_buf_str(&envelope);
    }
    explain_refusal(message->err, rd_kafka_topic_name(message->rkt), message->len, &cause);
    reject(sink, message->_private, record, &cause);
}

static bool blames_message(rd_kafka_resp_err_t code) {
    return code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE ||
           code == RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE ||
           code == RD_KAFKA_RESP_ERR_INVALID_RECORD || code == RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP;
}

static void on_report(rd_kafka_t *handle, const rd_kafka_message_t *message, void *opaque) {
    kafka_sink *sink = opaque;
    sink->has_report = true;
    if (!message->err)
        return;
    if (!blames_message(message->err)) {
        cv_kafka_fail(&sink->client, "cannot write to the topic %s: %s",
                      rd_kafka_topic_name(message->rkt), rd_kafka_err2str(message->err));
    } else if (sink->sending_alone) {
        reject_message(sink, message);
    } else {
        cv_kafka_write_envelope(message, &sink->suspects.text);
        cv_batch_end_record(&sink->suspects, false);
        CV_PUSH(sink->suspect_origins, message->_private);
    }
}

/* After a poll that has left messages waiting. */
static bool keep_waiting(kafka_sink *sink, cv_err *err) {
    if (sink->has_report)
        cv_kafka_end_stall(&sink->client, &sink->stall);
    sink->has_report = false;
    return cv_kafka_endure(&sink->client, &sink->stall, err);
}

static bool end_wait(kafka_sink *sink, cv_err *err) {
    if (sink->has_report && !sink->client.failed)
        cv_kafka_end_stall(&sink->client, &sink->stall);
    sink->has_report = false;
    return cv_kafka_check(&sink->client, err);
}

static bool await_reports(kafka_sink *sink, cv_err *err) {
    while (rd_kafka_flush(sink->client.handle, CV_KAFKA_TICK_MS))
        if (!keep_waiting(sink, err))
            return false;
    sink->stall.since = 0;
    return end_wait(sink, err);
}

/* Waits for room. librdkafka takes the headers if it takes the message, and else *refusal says
 * why it has not. */
static bool enqueue(kafka_sink *sink, rd_kafka_topic_t *topic, cv_kafka_message *message,
                    origin *from, rd_kafka_resp_err_t *refusal, cv_err *err) {
    rd_kafka_t *handle = sink->client.handle;
    rd_kafka_vu_t parts[] = {
        topic ? (rd_kafka_vu_t){RD_KAFKA_VTYPE_RKT, .u.rkt = topic}
              : (rd_kafka_vu_t){RD_KAFKA_VTYPE_TOPIC, .u.cstr = message->topic},
        {RD_KAFKA_VTYPE_MSGFLAGS, .u.i = RD_KAFKA_MSG_F_COPY},
        {RD_KAFKA_VTYPE_VALUE, .u.mem = {(void *)message->value.ptr, message->value.len}},
        {RD_KAFKA_VTYPE_KEY, .u.mem = {(void *)message->key.ptr, message->key.len}},
        {RD_KAFKA_VTYPE_TIMESTAMP, .u.i64 = message->timestamp},
        {RD_KAFKA_VTYPE_OPAQUE, .u.ptr = from},
        {RD_KAFKA_VTYPE_HEADERS, .u.headers = message->headers},
    };
    for (;;) {
        bool was_empty = *refusal && rd_kafka_outq_len(handle) == 0;
        rd_kafka_error_t *error = rd_kafka_produceva(handle, parts, CV_COUNT(parts));
        *refusal = error ? rd_kafka_error_code(error) : RD_KAFKA_RESP_ERR_NO_ERROR;
        if (!error) {
            message->headers = NULL;
            return true;
        }
        rd_kafka_error_destroy(error);
        if (*refusal == RD_KAFKA_RESP_ERR__QUEUE_FULL && was_empty)
            *refusal = RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE;
        if (*refusal == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE)
            return true;
        if (*refusal != RD_KAFKA_RESP_ERR__QUEUE_FULL) {
            rd_kafka_poll(handle, 0); /* a callback may know more */
            cv_kafka_fail(&sink->client, "cannot write to the topic %s: %s", message->topic,
                          rd_kafka_err2str(*refusal));
            return cv_kafka_check(&sink->client, err);
        }
        rd_kafka_poll(handle, CV_KAFKA_TICK_MS);
        if (!(sink->has_report ? end_wait(sink, err) : keep_waiting(sink, err)))
            return false;
    }
}

static bool retry_suspects(kafka_sink *sink, cv_err *err) {
    sink->sending_alone = true;
    for (size_t i = 0; i < sink->suspects.records.count; i++) {
        CV_AUTO(cv_kafka_message) message = {0};
        rd_kafka_resp_err_t refusal = RD_KAFKA_RESP_ERR_NO_ERROR;
        if (!cv_json_parse(&sink->scratch.record, cv_batch_record(&sink->suspects, i), err) ||
            !cv_kafka_read_envelope(sink->scratch.record.root, &sink->scratch, &message, err) ||
            !enqueue(sink, NULL, &message, sink->suspect_origins.at[i], &refusal, err) ||
            !await_reports(sink, err))
            return false;
        if (refusal)
            return cv_fail(err, "cannot send a message again: %s", rd_kafka_err2str(refusal));
    }
    sink->sending_alone = false;
    sink->suspect_origins.count = 0;
    cv_batch_truncate(&sink->suspects, 0);
    return true;
}

static bool sync_sink(void *handle, cv_err *err) {
    return await_reports(handle, err) && retry_suspects(handle, err);
}

static bool write_record(kafka_sink *sink, outlet *out, cv_str record, bool raw, cv_err *err) {
    CV_AUTO(cv_kafka_message) message = {.topic = out->topic};
    origin *from = &out->origins[raw];
    rd_kafka_resp_err_t refusal = RD_KAFKA_RESP_ERR_NO_ERROR;
    cv_err cause;
    if (cv_kafka_compose(sink->client.options, from->lane, record, raw, &sink->scratch, &message,
                         &cause)) {
        if (!enqueue(sink, out->handle, &message, from, &refusal, err))
            return false;
        if (!refusal)
            return true;
        explain_refusal(refusal, message.topic, message.value.len, &cause);
    }
    reject(sink, from, record, &cause);
    return true;
}

static bool write_batch(void *handle, size_t lane, const cv_batch *batch, cv_err *err) {
    kafka_sink *sink = handle;
    for (size_t i = 0; i < batch->records.count; i++)
        if (!write_record(sink, &sink->outlets[lane], cv_batch_record(batch, i),
                          batch->records.at[i].raw, err))
            return false;
    rd_kafka_poll(sink->client.handle, 0);
    return end_wait(sink, err) && (!sink->suspects.records.count || sync_sink(sink, err));
}

static bool name_topics(kafka_sink *sink, const cv_lane *lanes, cv_err *err) {
    const cv_kafka_options *options = sink->client.options;
    for (size_t i = 0; i < sink->outlet_count; i++) {
        sink->outlets[i] = (outlet){.origins = {{&lanes[i], false}, {&lanes[i], true}}};
        if (!options->topics.count)
            continue;
        cv_str pattern = cv_str_of(options->topics.at[0]);
        size_t at = cv_str_find(pattern, CV_STR(CV_STREAM_PLACEHOLDER));
        const char *topic =
            at == CV_NOT_FOUND
                ? pattern.ptr
                : cv_arena_printf(&sink->arena, "%.*s%s%s", (int)at, pattern.ptr, lanes[i].stream,
                                  pattern.ptr + at + strlen(CV_STREAM_PLACEHOLDER));
        if (!cv_kafka_is_topic(cv_str_of(topic)))
            return cv_fail(err, "%s: '%s' cannot be the name of a topic", options->name, topic);
        sink->outlets[i].topic = topic;
    }
    return true;
}

static bool start_producer(kafka_sink *sink, int64_t size_limit, cv_err *err) {
    rd_kafka_conf_t *conf = cv_kafka_configure(&sink->client);
    rd_kafka_conf_set_dr_msg_cb(conf, on_report);
    if (size_limit) {
        rd_kafka_conf_set(conf, "message.max.bytes",
                          cv_arena_printf(&sink->arena, "%lld", (long long)size_limit), NULL, 0);
    }
    if (!sink->client.options->sets_partitioner) {
        /* Setting one of a topic's properties makes the default topic settings exist. */
        rd_kafka_conf_set(conf, "partitioner", "murmur2_random", NULL, 0);
        rd_kafka_topic_conf_t *topics = rd_kafka_conf_get_default_topic_conf(conf);
        rd_kafka_topic_conf_set_partitioner_cb(topics, choose_partition);
        rd_kafka_topic_conf_set_opaque(topics, &sink->next_partition);
    }
    return cv_kafka_connect(&sink->client, RD_KAFKA_PRODUCER, conf, err);
}

static void close_sink(void *handle) {
    kafka_sink *sink = handle;
    for (size_t i = 0; i < sink->outlet_count; i++)
        if (sink->outlets[i].handle)
            rd_kafka_topic_destroy(sink->outlets[i].handle);
    if (sink->client.handle)
        rd_kafka_destroy(sink->client.handle);
    cv_batch_drop(&sink->suspects);
    free(sink->suspect_origins.at);
    cv_kafka_scratch_drop(&sink->scratch);
    cv_arena_drop(&sink->arena);
    free(sink);
}

static bool start(kafka_sink *sink, cv_err *err) {
    int64_t limit = 0;
    if (!start_producer(sink, 0, err))
        return false;
    for (size_t i = 0; i < sink->outlet_count && !sink->client.options->sets_size_limit; i++) {
        int64_t own = 0;
        if (sink->outlets[i].topic &&
            !cv_kafka_ask_size_limit(&sink->client, sink->outlets[i].topic, &own, err))
            return false;
        limit = own && (!limit || own < limit) ? own : limit;
    }
    /* The limit is one of a client's settings, so another one takes another client. */
    if (limit) {
        rd_kafka_destroy(sink->client.handle);
        if (!start_producer(sink, limit, err))
            return false;
    }
    for (outlet *out = sink->outlets; out < sink->outlets + sink->outlet_count; out++)
        if (out->topic &&
            !(out->handle = rd_kafka_topic_new(sink->client.handle, out->topic, NULL)))
            return cv_fail(err, "%s: %s", sink->client.options->name,
                           rd_kafka_err2str(rd_kafka_last_error()));
    return true;
}

static bool open_sink(const void *options, const cv_store_env *env, const cv_lane *lanes,
                      size_t lane_count, void **handle, cv_err *err) {
    kafka_sink *sink = CV_NEW(kafka_sink);
    sink->client = (cv_kafka_client){options, env};
    sink->next_partition = (unsigned)cv_random();
    sink->outlets = CV_ARENA_ARRAY(&sink->arena, outlet, lane_count);
    sink->outlet_count = lane_count;
    if (!name_topics(sink, lanes, err) || !start(sink, err)) {
        close_sink(sink);
        return false;
    }
    *handle = sink;
    return true;
}

const cv_sink_type cv_kafka_sink = {
    .open = open_sink, .write = write_batch, .sync = sync_sink, .close = close_sink};
