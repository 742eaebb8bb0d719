/* What follows from the keys of a stream, and which of them do not go together. */
#include "http/url.h"
#include "plan/internal.h"

const char *cv_graphql_query(const cv_stream *stream) {
    const cv_node *query =
        stream->request ? cv_node_get(cv_node_get(stream->request->node, "json"), "query") : NULL;
    return query && query->kind == CV_TEXT && cv_str_has(query->text, "{") ? query->text.ptr : NULL;
}

/* Fails at the first of keys that the stream has. */
static bool refuse_keys(const cv_stream *stream, const char *keys, const char *why, cv_err *err) {
    for (cv_str rest = cv_str_of(keys); rest.len;) {
        cv_str key = cv_str_cut(&rest, ' ');
        CV_EACH (entry, stream->node)
            if (cv_str_is(key, entry->key) && entry->kind != CV_NULL)
                return cv_fail_at(err, entry->key_pos, "'%s' %s", cv_node_label(entry), why);
    }
    return true;
}

static bool check_combination(const cv_stream *stream, cv_err *err) {
    const cv_request_template *request = stream->request;
    if (!request && !stream->parent && !stream->source)
        return cv_fail_at(err, stream->node->key_pos, "a stream needs 'request', 'from', or both");
    if (stream->live.delimiter && !*stream->live.delimiter)
        return refuse_keys(stream, "stream", "has an empty delimiter", err);
    if (request && stream->paging.place == CV_IN_BODY && cv_method_is_safe(request->method) &&
        !request->json)
        return refuse_keys(stream, "paginate",
                           "can put its parameters in the body only if the request has one", err);
    return (request ||
            refuse_keys(stream, "paginate format items responses fail_when retry_when wait stream",
                        "needs a 'request'", err)) &&
           (stream->is_websocket ||
            refuse_keys(stream, "websocket", "needs a ws:// or wss:// URL", err)) &&
           (!stream->live.on ||
            refuse_keys(stream, "from paginate poll wait incremental fail_when retry_when",
                        "does not go with an endless body or a WebSocket", err)) &&
           (!(stream->parent || (stream->source && stream->source->endless)) ||
            refuse_keys(stream, "poll", "belongs on the stream that the input comes from", err));
}

static void infer_traits(cv_stream *stream) {
    cv_request_template *request = stream->request;
    if (request) {
        const char *query = cv_graphql_query(stream);
        cv_str url =
            cv_str_of(cv_url_is_absolute(cv_str_of(request->url_text)) ? request->url_text
                                                                       : stream->http.base_url);
        stream->is_websocket = cv_str_starts_nocase(url, "ws");
        stream->live.on |= stream->is_websocket;
        /* Whatever is repeated by design is a read. */
        request->idempotent |= cv_is_paged(&stream->paging) || stream->poll.every ||
                               stream->live.on || stream->wait.until ||
                               (query && !cv_str_has(cv_str_of(query), "mutation"));
        stream->writes = !cv_method_is_safe(request->method) && !request->idempotent;
    }
    if (stream->poll.every || stream->live.on || (stream->source && stream->source->endless))
        stream->mode = CV_LIVE;
    else if (stream->incremental)
        stream->mode = CV_APPEND;
    if (stream->parent)
        stream->mode = CV_MAX(stream->mode, stream->parent->mode);
}

/* Variables count by their values. Headers do not count, since they may hold tokens that change. */
static uint64_t hash_settings(const cv_decoder *d, const cv_node *node, uint64_t hash) {
    if (!node || (node->key && (!strcmp(node->key, "headers") || !strcmp(node->key, "http"))))
        return hash;
    CV_AUTO(cv_buf) text = {0};
    cv_buf_adds(&text, node->key);
    cv_str rest = node->text;
    for (cv_reference reference; cv_next_reference(&rest, &text, &reference);) {
        const char *value = cv_variable(d->variables, reference.name);
        cv_buf_add(&text, value ? cv_str_of(value) : reference.fallback);
    }
    hash = cv_hash(cv_buf_str(&text), hash);
    CV_EACH (child, node)
        hash = hash_settings(d, child, hash);
    return hash;
}

static void take_prints(const cv_decoder *d, cv_stream *stream) {
    uint64_t hash = cv_hash(cv_str_of(stream->http.base_url), 0);
    hash = hash_settings(d, cv_node_get(stream->node, "request"), hash);
    hash = stream->source && stream->source->identity
               ? cv_hash(cv_str_of(stream->source->identity), hash)
               : hash_settings(d, cv_node_get(stream->node, "from"), hash);
    stream->request_print =
        hash_settings(d, cv_node_get(cv_node_get(stream->node, "incremental"), "field"), hash);
    static const char *const paging_keys[] = {"paginate", "format", "items", "incremental"};
    stream->paging_print = hash;
    for (size_t i = 0; i < CV_COUNT(paging_keys); i++)
        stream->paging_print =
            hash_settings(d, cv_node_get(stream->node, paging_keys[i]), stream->paging_print);
    stream->print =
        hash_settings(d, stream->rules[0].outlet->to, hash_settings(d, stream->node, hash));
}

static bool check_table_keys(const cv_stream *stream, cv_err *err) {
    const cv_stream *root = stream;
    while (root->parent)
        root = root->parent;
    if (!root->source || !root->source->redelivers)
        return true;
    for (const cv_rule *rule = stream->rules; rule < stream->rules + stream->rule_count; rule++)
        for (size_t i = 0; i < rule->outlet->sink_count; i++)
            if (rule->outlet->sinks[i]->type->sink->has_tables && !cv_outlet_is_keyed(rule->outlet))
                return cv_fail_at(
                    err, stream->node->key_pos,
                    "a table that is fed from %s needs a 'key', as messages can come twice",
                    root->source->type->name);
    return true;
}

bool cv_stream_complete(const cv_decoder *d, cv_stream *stream, cv_err *err) {
    infer_traits(stream);
    take_prints(d, stream);
    return check_combination(stream, err) && check_table_keys(stream, err);
}
