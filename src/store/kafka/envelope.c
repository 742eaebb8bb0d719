/* A message as {key, value, headers, topic, partition, offset, timestamp}, and back. */
#include "base/encode.h"
#include "base/table.h"
#include "store/kafka/kafka.h"

static void write_base64(cv_str bytes, cv_buf *out) {
    if (!bytes.ptr) {
        cv_buf_adds(out, "null");
        return;
    }
    cv_buf_addc(out, '"');
    cv_base64_encode(bytes, CV_BASE64, out);
    cv_buf_addc(out, '"');
}

typedef struct {
    cv_str name, value;
    size_t next; /* the next header of this name; 0 is none */
    bool is_repeat;
} header;

static void write_header_value(cv_str value, cv_buf *out) {
    if (!value.ptr) {
        cv_buf_adds(out, "null");
    } else if (cv_utf8_valid(value)) {
        cv_json_write_string(out, value);
    } else {
        cv_buf_adds(out, "{\"base64\":");
        write_base64(value, out);
        cv_buf_addc(out, '}');
    }
}

/* Links the headers that share a name. The caller frees the list. */
static header *list_headers(const rd_kafka_headers_t *headers, size_t count) {
    CV_AUTO(cv_table) last_of_name = {0};
    header *list = cv_alloc(count * sizeof *list);
    for (size_t i = 0; i < count; i++) {
        const char *name = NULL;
        rd_kafka_header_get_all(headers, i, &name, (const void **)&list[i].value.ptr,
                                &list[i].value.len);
        list[i].name = cv_str_of(name);
        uint64_t hash = cv_hash(list[i].name, 0), *last = cv_table_find(&last_of_name, hash);
        list[i].is_repeat = last;
        if (last) {
            list[*last].next = i;
            *last = i;
        } else {
            cv_table_put(&last_of_name, hash, i);
        }
    }
    return list;
}

static void write_headers(const rd_kafka_headers_t *headers, cv_buf *out) {
    size_t count = rd_kafka_header_cnt(headers);
    header *list = list_headers(headers, count);
    for (size_t i = 0; i < count; i++) {
        if (list[i].is_repeat)
            continue;
        cv_json_write_key(out, list[i].name);
        cv_buf_adds(out, list[i].next ? "[" : "");
        write_header_value(list[i].value, out);
        for (size_t next = list[i].next; next; next = list[next].next) {
            cv_buf_addc(out, ',');
            write_header_value(list[next].value, out);
        }
        cv_buf_adds(out, list[i].next ? "]" : "");
    }
    free(list);
}

void cv_kafka_write_envelope(const rd_kafka_message_t *message, cv_buf *out) {
    rd_kafka_headers_t *headers = NULL;
    cv_buf_adds(out, "{\"key\":");
    write_base64((cv_str){message->key, message->key_len}, out);
    cv_buf_adds(out, ",\"value\":");
    write_base64((cv_str){message->payload, message->len}, out);
    cv_buf_adds(out, ",\"headers\":{");
    if (rd_kafka_message_headers(message, &headers) == RD_KAFKA_RESP_ERR_NO_ERROR)
        write_headers(headers, out);
    cv_buf_adds(out, "},\"topic\":");
    cv_json_write_string(out, cv_str_of(rd_kafka_topic_name(message->rkt)));
    cv_buf_adds(out, ",\"partition\":");
    cv_buf_add_int(out, message->partition);
    cv_buf_adds(out, ",\"offset\":");
    cv_buf_add_int(out, message->offset);
    cv_buf_adds(out, ",\"timestamp\":");
    cv_buf_add_int(out, rd_kafka_message_timestamp(message, NULL));
    cv_buf_addc(out, '}');
}

static bool is_absent(yyjson_val *value) {
    return !value || yyjson_is_null(value);
}

static bool read_base64(yyjson_val *object, const char *name, cv_buf *bytes, cv_str *out,
                        cv_err *err) {
    yyjson_val *text = yyjson_obj_get(object, name);
    bytes->len = 0;
    if (is_absent(text))
        return true;
    if (!yyjson_is_str(text) || !cv_base64_decode(cv_json_str(text), CV_BASE64, bytes))
        return cv_fail(err, "the envelope's '%s' is not base64", name);
    *out = cv_buf_str(bytes);
    return true;
}

static bool read_header(cv_str name, yyjson_val *value, cv_buf *scratch, cv_kafka_message *out,
                        cv_err *err) {
    cv_str bytes = {0};
    if (yyjson_obj_get(value, "base64")) {
        if (!read_base64(value, "base64", scratch, &bytes, err))
            return cv_wrap(err, "header %.*s", CV_FMT(name));
    } else if (yyjson_is_str(value)) {
        bytes = cv_json_str(value);
    } else if (!is_absent(value)) {
        scratch->len = 0;
        cv_json_write(scratch, value);
        bytes = cv_buf_str(scratch);
    }
    cv_kafka_add_header(out, name, bytes);
    return true;
}

static bool read_headers(yyjson_val *headers, cv_buf *scratch, cv_kafka_message *out, cv_err *err) {
    if (!is_absent(headers) && !yyjson_is_obj(headers))
        return cv_fail(err, "the envelope's 'headers' is %s, not an object", cv_json_kind(headers));
    yyjson_obj_iter names = yyjson_obj_iter_with(headers);
    for (yyjson_val *name; (name = yyjson_obj_iter_next(&names));) {
        yyjson_val *values = yyjson_obj_iter_get_val(name);
        if (!yyjson_is_arr(values) && !read_header(cv_json_str(name), values, scratch, out, err))
            return false;
        yyjson_arr_iter each = yyjson_arr_iter_with(values);
        for (yyjson_val *value; (value = yyjson_arr_iter_next(&each));)
            if (!read_header(cv_json_str(name), value, scratch, out, err))
                return false;
    }
    return true;
}

bool cv_kafka_read_envelope(yyjson_val *envelope, cv_kafka_scratch *scratch, cv_kafka_message *out,
                            cv_err *err) {
    /* A record that only lacks the form must not pass for a tombstone. */
    if (!yyjson_obj_get(envelope, "value"))
        return cv_fail(err, "an envelope is an object with 'value'");
    yyjson_val *timestamp = yyjson_obj_get(envelope, "timestamp");
    if (!is_absent(timestamp) && !cv_str_to_int(cv_json_str(timestamp), &out->timestamp))
        return cv_fail(err, "the envelope's 'timestamp' is not a whole number of milliseconds");
    out->timestamp = CV_MAX(out->timestamp, 0);
    if (!out->topic) {
        cv_buf_set(&scratch->topic, cv_json_str(yyjson_obj_get(envelope, "topic")));
        if (!cv_kafka_is_topic(cv_buf_str(&scratch->topic)))
            return cv_fail(err, "the URL names no topic, and the envelope no valid one");
        out->topic = cv_buf_cstr(&scratch->topic);
    }
    return read_base64(envelope, "key", &scratch->key, &out->key, err) &&
           read_base64(envelope, "value", &scratch->value, &out->value, err) &&
           read_headers(yyjson_obj_get(envelope, "headers"), &scratch->header, out, err);
}
