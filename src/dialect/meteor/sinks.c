/* A recipe's sinks as stores. One that needs the records in another form gets a stream of its own.
 */
#include "dialect/meteor/meteor.h"

enum { CONSOLE, TO_FILE, HTTP, KAFKA, GRAPH };
static const char *const sink_names[] = {"console", "file", "http", "kafka", "graph", NULL};

typedef struct {
    cv_decoder *d;
    const cv_node *config;
    cv_node *store;
    cv_node *own_stream; /* used only if it gets steps */
} sink;

static cv_node *put(sink *s, cv_node *parent, const char *key, cv_node_kind kind,
                    const char *text) {
    return cv_node_put(s->d->arena, parent, key, kind, text);
}

/* The text of a key that must be there, in native spelling. */
static bool read_text(sink *s, const char *key, const cv_node **out, cv_err *err) {
    if (!cv_meteor_need(s->config, key, out, err))
        return false;
    *out = cv_meteor_carry(s->d, &(cv_node){0}, key, *out);
    return cv_node_text(*out) || cv_fail_at(err, (*out)->pos, "%s: expected text", key);
}

static bool read_console(sink *s, cv_err *err) {
    static const char *const formats[] = {"json", NULL};
    cv_warn_unknown_keys(s->d, s->config, "format", CV_ANY_CASE);
    put(s, s->store, "url", CV_TEXT, "-");
    return !cv_meteor_get(s->config, "format") ||
           cv_meteor_choose(s->d, s->config, "format", formats, &(unsigned){0}, err);
}

static bool read_overwrite(sink *s, bool *overwrite, cv_err *err) {
    static const char *const words[] = {"false", "true", "0", "1", "f", "t", "no", "yes", NULL};
    unsigned which = 1;
    if (cv_meteor_get(s->config, "overwrite") &&
        !cv_meteor_choose(s->d, s->config, "overwrite", words, &which, err))
        return false;
    *overwrite = which % 2;
    return true;
}

static bool read_file(sink *s, cv_err *err) {
    const cv_node *path = NULL, *format = NULL;
    cv_source format_name = {0};
    bool overwrite = true;
    cv_warn_unknown_keys(s->d, s->config, "path format overwrite", CV_ANY_CASE);
    if (!read_text(s, "path", &path, err) || !read_text(s, "format", &format, err) ||
        !cv_decode_scalar(s->d, format, 0, &format_name, err) ||
        !read_overwrite(s, &overwrite, err))
        return false;
    cv_put_file_path(s->d->arena, s->store, path);
    put(s, s->store, "format", CV_TEXT, cv_str_is(format_name.text, "ndjson") ? "jsonl" : "yaml");
    if (!overwrite)
        put(s, s->store, "append", CV_BOOL, "true");
    return true;
}

static bool put_headers(sink *s, cv_node *request, cv_err *err) {
    const cv_node *written = cv_meteor_get(s->config, "headers");
    cv_node holder = {0};
    if (!written)
        return true;
    if (!cv_meteor_carry_texts(s->d, &holder, NULL, written, err))
        return false;
    cv_node *headers = put(s, request, "headers", CV_MAP, NULL);
    CV_EACH (entry, holder.child) {
        cv_node *values = put(s, headers, entry->key, CV_LIST, NULL);
        values->pos = values->key_pos = entry->key_pos;
        cv_str rest = entry->text;
        do {
            cv_str value = cv_str_trim(cv_str_cut(&rest, ','));
            cv_node *node = cv_node_new(s->d->arena, CV_TEXT, value, values->pos);
            cv_escape_tags_in(s->d->arena, cv_node_add(values, NULL, node));
        } while (rest.len);
    }
    return true;
}

/* Meteor sends one record at a time, and tries a 5xx five more times. */
static void put_manners(sink *s) {
    cv_node *http = put(s, s->store, "http", CV_MAP, NULL),
            *retry = put(s, http, "retry", CV_MAP, NULL);
    put(s, http, "concurrency", CV_NUMBER, "1");
    put(s, retry, "attempts", CV_NUMBER, "6");
    put(s, retry, "statuses", CV_TEXT, "408, 429, 5xx");
}

static bool read_http(sink *s, cv_err *err) {
    const cv_node *url = NULL, *method = NULL, *script = cv_meteor_get(s->config, "script");
    cv_warn_unknown_keys(s->d, s->config, "url method headers success_code script", CV_ANY_CASE);
    if (!read_text(s, "url", &url, err) || !read_text(s, "method", &method, err))
        return false;
    cv_node *request = put(s, s->store, "request", CV_MAP, NULL),
            *template = put(s, request, "url", CV_MAP, NULL);
    template->pos = url->pos;
    cv_node_add(template, "go", cv_node_copy(s->d->arena, url));
    put(s, template, "data", CV_TEXT, "entity");
    cv_node_add(request, "method", cv_node_copy(s->d->arena, method));
    if (!cv_meteor_carry(s->d, s->store, "success", cv_meteor_get(s->config, "success_code")))
        put(s, s->store, "success", CV_NUMBER, "200");
    put(s, s->store, "fail_when", CV_BOOL, "false");
    put_manners(s);
    if (!put_headers(s, request, err))
        return false;
    /* With other methods, the store would leave the record out. */
    if (!script && !cv_is_among(method->text.ptr, "POST PUT PATCH", CV_ANY_CASE))
        put(s, request, "json", CV_TEXT, "{{item}}");
    if (!script)
        return true;
    put(s, request, "json", CV_TEXT, "{{item.payload}}");
    return cv_meteor_carry_script(s->d, cv_meteor_put_step(s->d, s->own_stream, "entity", script),
                                  "payloads", script, "source", err) ||
           cv_wrap(err, "script");
}

static bool read_kafka(sink *s, cv_err *err) {
    static const char *const paths[] = {".Urn", ".Type", ".Name", ".Description", ".Source", NULL};
    static const char *const keys[] = {"urn", "type", "name", "description", "source"};
    const cv_node *brokers = NULL, *topic = NULL, *key_path = cv_meteor_get(s->config, "key_path");
    cv_warn_unknown_keys(s->d, s->config, "brokers topic key_path", CV_ANY_CASE);
    if (!read_text(s, "brokers", &brokers, err) || !read_text(s, "topic", &topic, err))
        return false;
    CV_AUTO(cv_buf) url = {0};
    for (cv_str rest = brokers->text; rest.len;) {
        cv_buf_adds(&url, url.len ? "," : "kafka://");
        cv_buf_add(&url, cv_str_trim(cv_str_cut(&rest, ',')));
    }
    if (strpbrk(topic->text.ptr, "?/,"))
        return cv_fail_at(err, topic->pos, "topic: it cannot hold '?', '/' or ','");
    cv_buf_printf(&url, "/%s", topic->text.ptr);
    put(s, s->store, "url", CV_TEXT, cv_buf_cstr(&url));
    unsigned which = 0;
    if (!key_path || (key_path->kind == CV_TEXT && !key_path->text.len))
        return true;
    if (!cv_meteor_choose(s->d, s->config, "key_path", paths, &which, err))
        return false;
    put(s, s->store, "envelope", CV_BOOL, "true");
    put(s, cv_meteor_put_step(s->d, s->own_stream, "entity", key_path), "kafka_key", CV_TEXT,
        keys[which]);
    return true;
}

/* Not one of Meteor's: its config is a native store. */
static bool read_graph(sink *s, cv_err *err) {
    CV_EACH (entry, s->config)
        cv_meteor_carry(s->d, s->store, entry->key, entry);
    cv_meteor_put_step(s->d, s->own_stream, "entity_graph", s->config);
    return true;
}

bool cv_meteor_put_sinks(cv_decoder *d, const cv_node *sinks, const cv_dialect_hints *hints,
                         cv_node *streams, cv_node *stream, cv_err *err) {
    static bool (*const readers[])(sink *, cv_err *) = {read_console, read_file, read_http,
                                                        read_kafka, read_graph};
    if (sinks && !cv_expect(sinks, CV_LIST, err))
        return false;
    cv_node *stores = cv_node_new(d->arena, CV_LIST, CV_STR(""), sinks ? sinks->pos : stream->pos);
    bool wants_graph = cv_str_starts(cv_str_of(hints->to), "neo4j");
    size_t number = 0;
    CV_EACH (item, sinks) {
        sink s = {d, .store = cv_node_new(d->arena, CV_MAP, CV_STR(""), item->pos),
                  .own_stream = cv_node_new(d->arena, CV_MAP, CV_STR(""), item->pos)};
        unsigned which = CONSOLE;
        number++;
        put(&s, s.own_stream, "from", CV_TEXT, stream->key);
        if (!cv_meteor_read_plugin(d, item, sink_names, &which, &s.config, err))
            return false;
        if (!readers[which](&s, err))
            return cv_wrap(err, "%s", sink_names[which]);
        wants_graph |= which == GRAPH && sinks->count == 1;
        if (!cv_node_get(s.own_stream, "steps")) {
            cv_node_add(stores, NULL, s.store);
        } else if (!hints->to) {
            cv_node_add(s.own_stream, "to", s.store)->written_as = "sinks";
            cv_node_add(
                streams,
                cv_arena_printf(d->arena, "%s_%s_%zu", stream->key, sink_names[which], number),
                s.own_stream);
        }
    }
    if (hints->to && wants_graph)
        cv_meteor_put_step(d, stream, "entity_graph", stream);
    else if (stores->count)
        cv_node_add(stream, "to", stores)->written_as = "sinks";
    else if (number && !hints->to)
        cv_node_put(d->arena, stream, "to", CV_TEXT, "none");
    return true;
}
