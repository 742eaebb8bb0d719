#include "api/binding.h"
#include "api/reader.h"
#include "http/auth.h"
#include "http/url.h"

static void release(void *object) {
    cv_mapping *mapping = object;
    for (size_t i = 0; i < mapping->count; i++) {
        cv_json_drop(&mapping->arguments[i].rendered);
        cv_converted_drop(&mapping->arguments[i].converted);
    }
    cv_buf *buffers[] = {&mapping->text, &mapping->url, &mapping->query, &mapping->cookies};
    for (size_t i = 0; i < CV_COUNT(buffers); i++)
        cv_buf_drop(buffers[i]);
}

static bool is_one_of(const char *key, const char *const *names) {
    return key && cv_api_word_index(names, cv_str_of(key)) != CV_NOT_FOUND;
}

static cv_node *copy_without(cv_arena *arena, const cv_node *map, const char *const *keys,
                             cv_pos pos) {
    cv_node *copy = cv_node_new(arena, CV_MAP, CV_STR(""), pos);
    CV_EACH (entry, map)
        if (!is_one_of(entry->key, keys))
            cv_node_add(copy, entry->key, cv_node_copy(arena, entry));
    return copy;
}

/* Its ptr is NULL if the request does not set it. */
static cv_str written_header(const cv_node *request, const char *name) {
    CV_EACH (header, cv_node_get(request, "headers")) {
        cv_str value = header->text;
        if (cv_str_is_nocase(header->key ? cv_str_of(header->key) : cv_str_cut(&value, ':'), name))
            return value;
    }
    return (cv_str){0};
}

static bool has_own_body(const cv_node *request) {
    static const char *const keys[] = {"json", "form", "multipart", "file", "body", NULL};
    CV_EACH (entry, request)
        if (is_one_of(entry->key, keys))
            return true;
    return false;
}

static bool choose_server(cv_mapping *mapping, const cv_http_config *pipeline, const cv_node *http,
                          cv_err *err) {
    const cv_api *api = pipeline->api;
    const char *server = mapping->operation->server ? mapping->operation->server : api->server;
    bool overridden = api->is_redirected || cv_node_get(http, "base_url");
    if (!cv_url_is_absolute(cv_str_of(server)))
        mapping->prefix = server;
    else if (!overridden)
        mapping->server = server;
    return mapping->server || overridden || pipeline->base_url ||
           cv_fail_at(err, mapping->pos, "the API names no host, so http.base_url must");
}

/* State is kept by the request's settings, which must not include a token that is replaced. */
static cv_node *lasting_arguments(const cv_mapping *mapping) {
    cv_node *with = cv_node_new(mapping->arena, CV_MAP, CV_STR(""), mapping->pos);
    for (const cv_argument *at = mapping->arguments; at < mapping->arguments + mapping->count; at++)
        if (!at->constant || (at->field.in != CV_API_HEADER && at->field.in != CV_API_COOKIE))
            cv_node_add(with, at->node->key, cv_node_copy(mapping->arena, at->node));
    return with;
}

static const cv_node *rewrite(cv_mapping *mapping, const cv_node *owner, const cv_node *http) {
    static const char *const moved[] = {"request", "http", "operation", "with", NULL};
    cv_arena *arena = mapping->arena;
    const cv_api_operation *operation = mapping->operation;
    cv_node *request = copy_without(arena, cv_node_get(owner, "request"), moved + 2, mapping->pos);
    CV_AUTO(cv_buf) url = {0}; /* for the origin rules and for messages */
    CV_AUTO(cv_buf) untagged = {0};
    cv_url_join(mapping->server, cv_str_of(operation->path), &url);
    cv_escape_tags(cv_buf_str(&url), &untagged);
    cv_api_put_literal(arena, request, "url", cv_buf_cstr(&untagged));
    cv_node_put(arena, request, "method", CV_TEXT, operation->method);

    cv_node_add(request, "with", lasting_arguments(mapping));
    if (!cv_node_get(request, "route"))
        cv_api_put_literal(arena, request, "route", operation->name);
    cv_node *copy = copy_without(arena, owner, moved, owner->pos);
    copy->key = owner->key;
    copy->written_as = owner->written_as;
    copy->key_pos = owner->key_pos;
    cv_node_add(copy, "request", request);
    if (http)
        cv_node_add(copy, "http", cv_node_copy(arena, http));
    return copy;
}

/* A server that has several forms of a reply may not start with the one that culvert reads best. */
static const char *choose_accept(const cv_api_operation *operation, const cv_node *owner) {
    const cv_api_response *success = cv_api_success(operation);
    if (!success || success->contents.count < 2 ||
        written_header(cv_node_get(owner, "request"), "accept").ptr)
        return NULL;
    const cv_node *format = cv_node_get(owner, "format");
    for (size_t i = 0; i < success->contents.count; i++)
        if (!format ||
            cv_str_has(cv_str_of(success->contents.at[i].content_type), format->text.ptr))
            return success->contents.at[i].content_type;
    return NULL;
}

static bool check_keys(const cv_node *owner, const cv_node *name, const cv_node *with,
                       cv_err *err) {
    const cv_node *request = cv_node_get(owner, "request");
    if (!name)
        return cv_fail_at(err, with->key_pos, "'with' needs an 'operation'");
    if (request && !cv_expect(request, CV_MAP, err))
        return cv_wrap(err, "request, beside 'operation'");
    static const char *const taken[] = {"url", "method", NULL};
    CV_EACH (entry, request) {
        if (is_one_of(entry->key, taken))
            return cv_fail_at(err, entry->key_pos, "'%s' comes from the operation", entry->key);
        if (entry != name && entry != with &&
            (!strcmp(entry->key, "operation") || !strcmp(entry->key, "with")))
            return cv_fail_at(err, entry->key_pos, "'%s' is also given outside 'request'",
                              entry->key);
    }
    return !with || with->kind == CV_NULL || cv_expect(with, CV_MAP, err) || cv_wrap(err, "with");
}

static const cv_node *own_or_requests(const cv_node *owner, const char *key) {
    const cv_node *own = cv_node_get(owner, key);
    return own ? own : cv_node_get(cv_node_get(owner, "request"), key);
}

bool cv_mapping_expand(cv_decoder *d, const cv_http_config *pipeline, const cv_node **owner,
                       cv_mapping **out, cv_err *err) {
    const cv_node *name = own_or_requests(*owner, "operation"),
                  *with = own_or_requests(*owner, "with");
    const cv_node *request = cv_node_get(*owner, "request"), *http = cv_node_get(*owner, "http");
    cv_source text = {0};
    cv_api_operation *operation = NULL;
    *out = NULL;
    if (!name && !with)
        return true;
    if (!check_keys(*owner, name, with, err) || !cv_decode_scalar(d, name, 0, &text, err))
        return false;
    if (!pipeline->api)
        return cv_fail_at(err, name->key_pos,
                          "'operation' needs an 'api' at the top of the pipeline");
    if (!cv_api_find(pipeline->api, &text, &operation, err))
        return false;
    cv_mapping *mapping = *out = CV_ARENA_NEW(d->arena, cv_mapping);
    *mapping =
        (cv_mapping){d->arena, operation, name->pos, .accept = choose_accept(operation, *owner)};
    cv_arena_defer(d->arena, release, mapping);
    if (!has_own_body(request))
        mapping->content =
            cv_arguments_content(operation, with, written_header(request, "content-type"));
    if (operation->http)
        http = cv_api_layer_settings(d->arena, operation->http, http);
    if (!cv_arguments_compile(d, mapping, with, err))
        return cv_wrap(err, "with");
    if (!choose_server(mapping, pipeline, http, err))
        return false;
    *owner = rewrite(mapping, *owner, http);
    return true;
}

static bool is_supplied(const cv_api_field *field, const cv_http_config *config,
                        const cv_supplied *supplied, const cv_node *request) {
    cv_str name = cv_str_of(field->name), headers = cv_str_of(config->headers);
    const cv_auth *auth = config->auth;
    if (field->in == CV_API_PATH)
        return false;
    if (field->in == CV_API_COOKIE)
        return cv_str_has(cv_headers_get(headers, CV_STR("cookie")), field->name) ||
               cv_str_has(written_header(request, "cookie"), field->name);
    if (auth && (cv_str_is_nocase(name, auth->name ? auth->name : "authorization") ||
                 (auth->header && cv_str_is_nocase(name, auth->header))))
        return true;
    if (field->in == CV_API_HEADER)
        return cv_headers_get(headers, name).ptr || written_header(request, field->name).ptr ||
               cv_str_is_nocase(name, "content-type");
    for (size_t i = 0; i < CV_COUNT(supplied->names); i++)
        if (cv_str_is(name, supplied->names[i]))
            return true;
    return field->in == CV_API_QUERY && cv_node_get(cv_node_get(request, "query"), field->name);
}

static bool complete(cv_mapping *mapping, cv_api_fields fields, const cv_http_config *config,
                     const cv_supplied *supplied, const cv_node *request, cv_err *err) {
    for (const cv_api_field *field = fields.at; field < fields.at + fields.count; field++) {
        if (!field->required || cv_arguments_find(mapping, field->in, cv_str_of(field->name)) ||
            is_supplied(field, config, supplied, request))
            continue;
        if (!cv_api_preset(field))
            return cv_fail_at(err, mapping->pos, "with: '%s' is missing; %s needs it in the %s",
                              field->name, mapping->operation->name, cv_api_place_names[field->in]);
        cv_arguments_add(mapping, *field)->constant = cv_api_preset(field);
    }
    return true;
}

static bool complete_body(cv_mapping *mapping, const cv_http_config *config,
                          const cv_supplied *supplied, const cv_node *request, cv_err *err) {
    bool has_members = false;
    for (size_t i = 0; i < mapping->count; i++)
        has_members |= mapping->arguments[i].field.in == CV_API_BODY;
    if (!mapping->content || mapping->whole_body)
        return true;
    if (!has_members && (supplied->body || !mapping->operation->needs_body)) {
        mapping->content = NULL;
        return true;
    }
    return (has_members || mapping->content->fields.count ||
            cv_fail_at(err, mapping->pos, "with: 'body' is missing; %s needs one",
                       mapping->operation->name)) &&
           complete(mapping, mapping->content->fields, config, supplied, request, err);
}

static void describe_headers(const cv_mapping *mapping, cv_secrets *secrets, cv_texts *varying) {
    CV_AUTO(cv_buf) constant = {0};
    varying->at = CV_ARENA_ARRAY(mapping->arena, const char *, mapping->count);
    for (const cv_argument *at = mapping->arguments; at < mapping->arguments + mapping->count;
         at++) {
        const char *name = at->field.in == CV_API_COOKIE ? "Cookie" : at->field.name;
        cv_err ignored; /* the request will report it */
        if (at->field.in != CV_API_HEADER && at->field.in != CV_API_COOKIE)
            continue;
        if (at->constant)
            cv_headers_add(&constant, cv_str_of(name), cv_json_str(at->constant), &ignored);
        else
            varying->at[varying->count++] = name;
    }
    cv_headers_note_secrets(cv_buf_str(&constant), secrets);
}

/* A relative server is a path on the host that base_url gives, unless that has a path too. */
static void settle_prefix(cv_mapping *mapping, const cv_http_config *config) {
    cv_str prefix = cv_str_of(mapping->prefix);
    while (cv_str_ends(prefix, "/"))
        prefix.len--;
    mapping->prefix =
        cv_str_starts(prefix, "/") && cv_url_path(cv_str_of(config->base_url)).len <= 1
            ? cv_arena_str(mapping->arena, prefix)
            : NULL;
}

bool cv_mapping_attach(cv_decoder *d, cv_mapping *mapping, const cv_http_config *config,
                       cv_supplied supplied, cv_request_template *template, cv_err *err) {
    if (!mapping)
        return true;
    const cv_api_operation *operation = mapping->operation;
    if (!complete(mapping, operation->parameters, config, &supplied, template->node, err) ||
        !complete_body(mapping, config, &supplied, template->node, err))
        return false;
    if (cv_headers_get(cv_str_of(config->headers), CV_STR("accept")).ptr)
        mapping->accept = NULL;
    settle_prefix(mapping, config);
    describe_headers(mapping, &d->log->secrets, &template->varying_headers);
    template->fill = cv_mapping_fill;
    template->filler = mapping;
    template->has_body |= mapping->content || !operation->bodies.count;
    return true;
}
