/* Makes a message of a record: its key, its value and its headers. */
#include "store/kafka/kafka.h"

/* One field gives its text, and several give a JSON array. */
static bool write_key_fields(cv_texts fields, yyjson_val *record, cv_buf *out, cv_err *err) {
    for (size_t i = 0; i < fields.count; i++) {
        yyjson_val *value = yyjson_obj_get(record, fields.at[i]);
        if (!value || yyjson_is_null(value))
            return cv_fail(err, "its key field '%s' has no value", fields.at[i]);
        if (fields.count > 1)
            cv_buf_addc(out, i ? ',' : '[');
        if (fields.count == 1 && yyjson_is_str(value))
            cv_buf_add(out, cv_json_str(value));
        else
            cv_json_write(out, value);
    }
    cv_buf_adds(out, fields.count > 1 ? "]" : "");
    return true;
}

static bool make_key(const cv_kafka_options *options, const cv_lane *lane, const cv_render *render,
                     cv_buf *key, cv_kafka_message *out, cv_err *err) {
    key->len = 0;
    if (options->key && !cv_handlebars_render(options->key, render, key, err))
        return cv_wrap(err, "key");
    if (!options->key && !write_key_fields(lane->key, render->bindings[0].value, key, err))
        return false;
    if (key->len || (!options->key && lane->key.count))
        out->key = cv_buf_str(key);
    return true;
}

static bool make_headers(cv_kafka_headers headers, const cv_render *render, cv_buf *text,
                         cv_kafka_message *out, cv_err *err) {
    for (size_t i = 0; i < headers.count; i++) {
        text->len = 0;
        if (!cv_handlebars_render(headers.at[i].value, render, text, err))
            return cv_wrap(err, "headers: %s", headers.at[i].name);
        cv_kafka_add_header(out, cv_str_of(headers.at[i].name), cv_buf_str(text));
    }
    return true;
}

bool cv_kafka_compose(const cv_kafka_options *options, const cv_lane *lane, cv_str record, bool raw,
                      cv_kafka_scratch *scratch, cv_kafka_message *out, cv_err *err) {
    if (!options->envelope)
        out->value = record;
    if (!options->envelope && !options->key && !options->headers.count && !lane->key.count)
        return true;
    if (!raw && !cv_json_parse(&scratch->record, record, err))
        return false;
    yyjson_val text = cv_json_string(record), stream = cv_json_string(cv_str_of(lane->stream));
    yyjson_val *item = raw ? &text : scratch->record.root;
    cv_binding bindings[] = {{CV_STR("item"), item}, {CV_STR("stream"), &stream}};
    cv_render render = {.bindings = bindings, .binding_count = CV_COUNT(bindings)};
    return (options->envelope ? cv_kafka_read_envelope(item, scratch, out, err)
                              : make_key(options, lane, &render, &scratch->key, out, err)) &&
           make_headers(options->headers, &render, &scratch->header, out, err);
}

void cv_kafka_add_header(cv_kafka_message *message, cv_str name, cv_str value) {
    if (!message->headers)
        message->headers = rd_kafka_headers_new(4);
    rd_kafka_header_add(message->headers, name.ptr, (ssize_t)name.len, value.ptr,
                        (ssize_t)value.len);
}

void cv_kafka_message_drop(cv_kafka_message *message) {
    if (message->headers)
        rd_kafka_headers_destroy(message->headers);
}

void cv_kafka_scratch_drop(cv_kafka_scratch *scratch) {
    cv_json_drop(&scratch->record);
    cv_buf_drop(&scratch->topic);
    cv_buf_drop(&scratch->key);
    cv_buf_drop(&scratch->value);
    cv_buf_drop(&scratch->header);
}
