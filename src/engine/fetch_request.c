/* A task's request, before paging: its templates, its cursor, and the headers that culvert adds. */
#include "engine/fetch.h"

static bool has_variable(const cv_node *node) {
    CV_EACH (child, node)
        if (has_variable(child))
            return true;
    return node && cv_str_has(node->text, "${");
}

/* A variable in a query is a secret, and here a record may have chosen the origin. */
static bool keeps_query_home(const cv_stream *stream, const cv_request *request, cv_err *err) {
    const cv_http_config *config = &stream->http;
    cv_str url = cv_buf_str(&request->url);
    return !config->home || stream->request->named_url ||
           !has_variable(cv_node_get(stream->request->node, "query")) ||
           cv_http_trusts(config, config->home, url) ||
           cv_fail(err,
                   "the variables in its query would go to another origin (http.also_trust can "
                   "allow it): %.*s",
                   CV_FMT(url));
}

bool cv_flow_render(const cv_flow *flow, yyjson_val *input, cv_request *out, cv_err *err) {
    cv_scope_context context;
    cv_scope_bind(&(cv_scope){.item = input, .input = input}, false, &context);
    const cv_stream *stream = flow->stream;
    return (cv_request_render(stream->request, &stream->http, &context.render, out, err) &&
            keeps_query_home(stream, out, err)) ||
           cv_wrap(err, "request");
}

static uint64_t hash_request(const cv_request *request, uint64_t seed) {
    return cv_hash(cv_buf_str(&request->body), cv_hash(cv_buf_str(&request->url), seed));
}

/* An input is known by the request that it makes, so it keeps its cursor when its other fields
 * change. Constant headers are left out, as they may hold a token that is replaced. */
static uint64_t identify(const cv_fetch *fetch) {
    const cv_stream *stream = fetch->flow->stream;
    uint64_t id = stream->request_print;
    if (!fetch->input.root)
        return id;
    const cv_named_templates *headers = &stream->request->headers;
    for (size_t i = 0; i < headers->count; i++)
        if (!cv_template_is_constant(&headers->at[i].text))
            id = cv_hash(
                cv_headers_get(cv_buf_str(&fetch->plain.headers), cv_str_of(headers->at[i].name)),
                id);
    cv_texts varying = stream->request->varying_headers;
    for (size_t i = 0; i < varying.count; i++)
        id = cv_hash(cv_headers_get(cv_buf_str(&fetch->plain.headers), cv_str_of(varying.at[i])),
                     id);
    return hash_request(&fetch->plain, id);
}

static void add_idempotency_key(cv_fetch *fetch) {
    cv_request *request = &fetch->plain;
    if (!cv_headers_get(cv_buf_str(&request->headers), CV_STR("idempotency-key")).ptr)
        cv_buf_printf(&request->headers, "Idempotency-Key: %016llx%016llx\n",
                      (unsigned long long)fetch->flow->run_id,
                      (unsigned long long)hash_request(request, (uint64_t)fetch->task->ordinal));
}

static const char *const validator_headers[][2] = {{"etag", "If-None-Match"},
                                                   {"last-modified", "If-Modified-Since"}};

static void add_validators(cv_fetch *fetch) {
    CV_AUTO(cv_json) saved = {0};
    cv_err ignored; /* without them the poll is only slower */
    if (!cv_json_parse(&saved, cv_buf_str(&fetch->flow->position), &ignored) ||
        cv_saved_int(cv_saved(saved.root, "request")) != (int64_t)hash_request(&fetch->plain, 0))
        return;
    for (size_t i = 0; i < CV_COUNT(validator_headers); i++) {
        cv_str value = cv_json_str(cv_saved(saved.root, validator_headers[i][0]));
        fetch->conditional |=
            value.len && cv_headers_add(&fetch->plain.headers, cv_str_of(validator_headers[i][1]),
                                        value, &ignored);
    }
}

void cv_fetch_note_validators(cv_fetch *fetch, const cv_reply *reply) {
    cv_buf *out = &fetch->validators;
    cv_buf_set(out, CV_STR("{"));
    cv_save_int(out, "request", (int64_t)hash_request(&fetch->plain, 0));
    for (size_t i = 0; i < CV_COUNT(validator_headers); i++)
        cv_save_text(out, validator_headers[i][0], cv_reply_header(reply, validator_headers[i][0]));
    cv_buf_addc(out, '}');
}

bool cv_fetch_prepare(cv_fetch *fetch, yyjson_val *cursor_progress, cv_err *err) {
    cv_flow *flow = fetch->flow;
    const cv_stream *stream = flow->stream;
    if ((fetch->task->input.len && !cv_json_parse(&fetch->input, fetch->task->input, err)) ||
        !cv_flow_render(flow, fetch->input.root, &fetch->plain, err))
        return false;
    if (stream->incremental) {
        fetch->cursor_id = identify(fetch);
        fetch->cursor = cv_flow_begin_cursor(flow, fetch->cursor_id, cursor_progress);
        if (!cv_cursor_filter(fetch->cursor, &fetch->plain, err))
            return false;
    }
    fetch->plain.must_land = stream->writes;
    if (stream->writes)
        add_idempotency_key(fetch);
    if (stream->poll.conditional && !stream->source && !fetch->resumed &&
        cv_method_is_safe(fetch->plain.method))
        add_validators(fetch);
    return true;
}
