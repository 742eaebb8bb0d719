/* Conduit's http, file and log connectors, as stores. */
#include "dialect/conduit/conduit.h"

#include <math.h>

#define HTTP_SETTINGS "url* method headers params. validateConnection"

static bool put_method(const cv_settings *s, const char *const *methods, cv_node *out,
                       cv_err *err) {
    unsigned which = 0;
    if (!cv_setting_choice(s, "method", methods, &which, err))
        return false;
    if (which)
        cv_node_put(s->d->arena, out, "method", CV_TEXT, methods[which]);
    return true;
}

static void put_headers(const cv_settings *s, cv_node *parent) {
    if (cv_node_get(s->map, "headers"))
        cv_setting_carry(s, "headers", cv_ensure_child(s->d->arena, parent, "http", CV_MAP),
                         "headers");
}

static bool http_source(cv_decoder *d, const cv_node *node, cv_connector *out, cv_err *err) {
    static const char *const methods[] = {"GET", "HEAD", "OPTIONS", NULL};
    cv_settings s;
    bool probe = true;
    if (!cv_settings_read(
            d, node,
            HTTP_SETTINGS
            " pollingPeriod pollingperiod script.getRequestData "
            "script.parseResponse host.position host.markPages" CV_SDK_SOURCE_SETTINGS,
            &s, err) ||
        !cv_setting_bool(&s, "validateConnection", &probe, err))
        return false;
    cv_node *script = cv_node_put(d->arena, out->store, "script", CV_MAP, NULL);
    script->written_as = "settings";
    cv_setting_carry(&s, "url", script, "url");
    cv_settings_carry_group(&s, "params.", script, "query");
    put_headers(&s, script);
    if (probe)
        cv_node_put(d->arena, script, "probe", CV_BOOL, "true");
    cv_node *flavour = cv_node_put(d->arena, script, "opencdc", CV_MAP, NULL);
    cv_conduit_put_literal(d->arena, flavour, "connector", out->id);
    cv_setting_carry(&s, "script.getRequestData", flavour, "get_request_data");
    cv_setting_carry(&s, "script.parseResponse", flavour, "parse_response");
    cv_setting_carry(&s, "host.position", flavour, "position");
    cv_setting_carry(&s, "host.markPages", flavour, "mark_pages");
    const char *period = cv_node_get(s.map, "pollingPeriod") ? "pollingPeriod" : "pollingperiod";
    return put_method(&s, methods, script, err) &&
           cv_setting_carry_duration(&s, period, flavour, "period", err);
}

cv_node *cv_conduit_put_url(const cv_settings *s, const char *name, cv_node *request) {
    const cv_node *node = cv_node_get(s->map, name);
    if (!cv_str_has(node->text, "{{") && !cv_str_has(cv_str_of(cv_setting_text(s, name)), "{{"))
        return cv_setting_carry(s, name, request, "url");
    cv_node *template = cv_node_put(s->d->arena, request, "url", CV_MAP, NULL);
    template->pos = node->pos;
    template->written_as = name;
    cv_setting_carry(s, name, template, "go");
    cv_node_put(s->d->arena, template, "data", CV_TEXT, "opencdc");
    return template;
}

/* The origins that a template names, where an action comes before the end of its host: those of a
 * domain, as in https://{{ .Key }}.example.com/, or one, as in https://example.com{{ .Key }}. */
static const char *origins_of(cv_arena *arena, cv_str url, cv_str prefix) {
    cv_str rest = cv_str_from(url, cv_str_find(url, CV_STR("}}")));
    cv_str domain = cv_str_from(cv_str_cut(&rest, '/'), strlen("}}"));
    domain = cv_str_cut(&domain, '?');
    if (!prefix.len || cv_str_has(domain, "{{"))
        return NULL;
    if (!domain.len)
        return strchr("/:.-", prefix.ptr[prefix.len - 1]) ? NULL : cv_arena_str(arena, prefix);
    return cv_str_has(prefix, "://") && domain.ptr[0] == '.' &&
                   cv_str_has(cv_str_from(domain, 1), ".")
               ? cv_arena_printf(arena, "%.*s*%.*s", CV_FMT(prefix), CV_FMT(domain))
               : NULL;
}

static bool has_headers(const cv_settings *s) {
    CV_EACH (setting, s->map)
        if (cv_str_starts(cv_str_of(setting->key), "headers"))
            return true;
    return false;
}

void cv_conduit_trust_hosts(const cv_settings *s, const char *name, cv_node *parent) {
    cv_arena *arena = s->d->arena;
    const cv_node *url = cv_node_get(s->map, name);
    cv_str prefix = cv_str_upto(url->text, cv_str_find(url->text, CV_STR("{{")));
    size_t scheme = cv_str_find(prefix, CV_STR("://"));
    cv_str host = cv_str_from(prefix, scheme == CV_NOT_FOUND ? 0 : scheme + strlen("://"));
    if (prefix.len == url->text.len || cv_str_has(host, "/") || cv_str_has(host, "?"))
        return;
    const char *origins = origins_of(arena, url->text, prefix);
    if (origins) {
        cv_node_put(arena, cv_ensure_child(arena, parent, "http", CV_MAP), "also_trust", CV_TEXT,
                    origins);
    } else if (has_headers(s)) {
        cv_err warning;
        cv_err_set(&warning, url->pos, "%s: each record chooses the host, so none gets the headers",
                   name);
        cv_say_err(s->d->log, CV_LOG_WARNING, &warning);
    }
}

static bool put_rate(const cv_settings *s, cv_node *http, cv_err *err) {
    cv_arena *arena = s->d->arena;
    double rate = 0, burst = 0;
    if (!cv_setting_number(s, "sdk.rate.perSecond", &rate, err) ||
        !cv_setting_number(s, "sdk.rate.burst", &burst, err))
        return false;
    if (rate > 0)
        cv_node_put(arena, http, "rate_limit", CV_TEXT,
                    cv_arena_printf(arena, "%s/s", cv_setting_text(s, "sdk.rate.perSecond")));
    if (rate > 0 && burst > 1)
        cv_node_put(arena, http, "rate_burst", CV_NUMBER,
                    cv_arena_printf(arena, "%.0f", floor(burst)));
    return true;
}

static void put_query(const cv_settings *s, cv_node *request) {
    cv_settings_carry_group(s, "params.", request, "query");
    const cv_node *query = cv_node_get(request, "query");
    for (cv_node *value = query ? query->child : NULL; value; value = value->next)
        cv_escape_tags_in(s->d->arena, value);
    cv_node_put(s->d->arena, request, "sort_query", CV_BOOL, "true");
}

static bool http_destination(cv_decoder *d, const cv_node *node, cv_connector *out, cv_err *err) {
    static const char *const methods[] = {"POST", "PUT", "PATCH", "DELETE", NULL};
    cv_arena *arena = d->arena;
    cv_settings s;
    bool probe = true;
    if (!cv_settings_read(d, node, HTTP_SETTINGS CV_SDK_DESTINATION_SETTINGS, &s, err) ||
        !cv_setting_bool(&s, "validateConnection", &probe, err))
        return false;
    cv_node *request = cv_node_put(arena, out->store, "request", CV_MAP, NULL);
    request->written_as = "settings";
    if (cv_conduit_put_url(&s, "url", request)->kind == CV_TEXT && probe)
        cv_node_put(arena, out->store, "probe", CV_BOOL, "true");
    put_query(&s, request);
    cv_node *body = cv_node_put(arena, request, "body", CV_MAP, NULL);
    cv_node_put(arena, body, "go", CV_TEXT,
                "{{ if ne .Payload.After nil }}{{ .Payload.After.Bytes }}{{ end }}");
    cv_node_put(arena, body, "data", CV_TEXT, "opencdc");
    cv_node_put(arena, out->store, "success", CV_TEXT, "2xx, 303, 304");
    cv_node_put(arena, out->store, "fail_when", CV_BOOL, "false");
    put_headers(&s, out->store);
    cv_conduit_trust_hosts(&s, "url", out->store);
    cv_node *http = cv_ensure_child(arena, out->store, "http", CV_MAP);
    cv_node_put(arena, http, "concurrency", CV_NUMBER, "1");
    return put_method(&s, methods, request, err) && put_rate(&s, http, err);
}

static bool file_source(cv_decoder *d, const cv_node *node, cv_connector *out, cv_err *err) {
    cv_settings s;
    if (!cv_settings_read(d, node, "path*" CV_SDK_SOURCE_SETTINGS, &s, err))
        return false;
    cv_setting_carry(&s, "path", out->store, "lines");
    cv_node_put(d->arena, out->store, "envelope", CV_BOOL, "true");
    cv_node *processor = cv_conduit_add_processor(d->arena, out->processors, "from.lines");
    cv_conduit_put_literal(d->arena, processor, "connector", out->id);
    cv_setting_carry(&s, "path", processor, "path");
    return true;
}

bool cv_conduit_has_template(const cv_settings *s, bool *has_template, cv_err *err) {
    static const char *const formats[] = {"opencdc/json", "template", "opencdc", NULL};
    unsigned which = 0;
    if (!cv_setting_choice(s, "sdk.record.format", formats, &which, err))
        return false;
    *has_template = which == 1;
    return !*has_template || cv_node_get(s->map, "sdk.record.format.options") ||
           cv_fail_at(err, s->map->pos, "the setting 'sdk.record.format.options' is missing");
}

static bool file_destination(cv_decoder *d, const cv_node *node, cv_connector *out, cv_err *err) {
    cv_settings s;
    bool has_template = false;
    if (!cv_settings_read(d, node, "path*" CV_SDK_DESTINATION_SETTINGS, &s, err) ||
        !cv_conduit_has_template(&s, &has_template, err))
        return false;
    cv_put_file_path(d->arena, out->store, cv_node_get(s.map, "path"));
    cv_node_put(d->arena, out->store, "format", CV_TEXT, has_template ? "text" : "jsonl");
    if (has_template)
        cv_setting_carry(&s, "sdk.record.format.options",
                         cv_conduit_add_processor(d->arena, out->processors, "format"), "template");
    return true;
}

static bool log_destination(cv_decoder *d, const cv_node *node, cv_connector *out, cv_err *err) {
    cv_settings s;
    out->store = cv_node_new(d->arena, CV_TEXT,
                             out->is_letter_queue ? CV_STR("/dev/stderr") : CV_STR("-"), node->pos);
    return cv_settings_read(d, node, "level message" CV_SDK_DESTINATION_SETTINGS, &s, err);
}

static bool stdio_source(cv_decoder *d, const cv_node *node, cv_connector *out, cv_err *err) {
    cv_settings s;
    out->store = cv_node_new(d->arena, CV_TEXT, CV_STR("-"), node->pos);
    return cv_settings_read(d, node, "", &s, err);
}

typedef bool translate_fn(cv_decoder *d, const cv_node *node, cv_connector *out, cv_err *err);

static const struct {
    const char *name;
    translate_fn *source, *destination;
} plugins[] = {
    {"http", http_source, http_destination},
    {"file", file_source, file_destination},
    {"log", NULL, log_destination},
    {"kafka", cv_conduit_kafka_source, cv_conduit_kafka_destination},
    {"-", stdio_source, log_destination},
};

bool cv_conduit_connector(cv_decoder *d, const cv_node *node, bool is_source, cv_connector *out,
                          cv_err *err) {
    const cv_node *plugin = cv_node_get(node, "plugin");
    const char *name = NULL;
    if (!cv_conduit_plugin(d, plugin, &name, err))
        return false;
    if (!*name)
        return out->is_letter_queue ? log_destination(d, node, out, err)
                                    : cv_fail_at(err, node->pos, "'plugin' is missing");
    for (size_t i = 0; i < CV_COUNT(plugins); i++) {
        translate_fn *translate = is_source ? plugins[i].source : plugins[i].destination;
        if (strcmp(plugins[i].name, name) == 0)
            return translate ? translate(d, node, out, err)
                             : cv_fail_at(err, plugin->pos, "the plugin '%s' is no source", name);
    }
    return cv_fail_at(err, plugin->pos,
                      "culvert has no connector '%s'; it runs http, file, log and kafka", name);
}
