/* A request in Meteor's terms. Recipes and scripts both give it as JSON, so it is checked once. */
#include "base/table.h"
#include "codec/yaml.h"
#include "http/url.h"
#include "lang/go/time.h"
#include "step/meteor/meteor.h"

#define JSON_TYPE "application/json"

typedef enum { URL, METHOD, HEADERS, QUERY, CONTENT_TYPE, ACCEPT, BODY, TIMEOUT, ROUTE, KEYS } key;
static const char *const recipe_names[] = {"url",          "method",       "headers",
                                           "query_params", "content_type", "accept",
                                           "body",         "timeout",      "route_pattern"};
static const char *const go_names[] = {"URL",    "Method", "Headers", "QueryParams", "ContentType",
                                       "Accept", "Body",   "Timeout", "RoutePattern"};

static key key_named(cv_str name) {
    key which = URL;
    while (which < KEYS && !cv_str_is_nocase(name, recipe_names[which]) &&
           !cv_str_is_nocase(name, go_names[which]))
        which++;
    return which;
}

static cv_str keep(cv_arena *arena, cv_str text) {
    return (cv_str){cv_arena_str(arena, text), text.len};
}

/* Meteor turns true into "1". */
static bool read_text(cv_arena *arena, yyjson_val *value, cv_str *out, cv_err *err) {
    *out = yyjson_is_bool(value) ? cv_str_of(yyjson_is_true(value) ? "1" : "0")
                                 : keep(arena, cv_json_str(value));
    return !yyjson_is_ctn(value) || cv_fail(err, "expected text, found %s", cv_json_kind(value));
}

/* Sets those that differ from the headers before, over the ones that are there. */
static bool read_headers(cv_arena *arena, yyjson_val *map, yyjson_val *before,
                         cv_meteor_pairs *headers, cv_err *err) {
    if (!yyjson_is_obj(map) && !yyjson_is_null(map))
        return cv_fail(err, "expected a mapping, found %s", cv_json_kind(map));
    if (yyjson_obj_size(map) > CV_METEOR_MAX_HEADERS)
        return cv_fail(err, "they pass the limit of %d", CV_METEOR_MAX_HEADERS);
    cv_meteor_pair *all =
        CV_ARENA_ARRAY(arena, cv_meteor_pair, headers->count + yyjson_obj_size(map));
    size_t inherited = headers->count;
    for (size_t i = 0; i < inherited; i++)
        all[i] = headers->at[i];
    headers->at = all;
    yyjson_obj_iter names = yyjson_obj_iter_with(map);
    for (yyjson_val *name; (name = yyjson_obj_iter_next(&names));) {
        cv_meteor_pair header = {keep(arena, cv_json_str(name))};
        yyjson_val *value = yyjson_obj_iter_get_val(name);
        if (cv_json_equal(value, cv_json_get(before, header.name)))
            continue;
        if (!read_text(arena, value, &header.value, err))
            return cv_wrap(err, "%s", header.name.ptr);
        size_t place = 0;
        while (place < inherited && !cv_str_is_nocase(all[place].name, header.name.ptr))
            place++;
        all[place < inherited ? place : headers->count++] = header;
    }
    return true;
}

static bool read_parameter(cv_arena *arena, yyjson_val *map, cv_meteor_pair *out, cv_err *err) {
    yyjson_obj_iter names = yyjson_obj_iter_with(map);
    for (yyjson_val *name; (name = yyjson_obj_iter_next(&names));) {
        cv_str *text = cv_str_is_nocase(cv_json_str(name), "key")     ? &out->name
                       : cv_str_is_nocase(cv_json_str(name), "value") ? &out->value
                                                                      : NULL;
        if (text && !read_text(arena, yyjson_obj_iter_get_val(name), text, err))
            return false;
    }
    return (out->name.len && out->value.len) ||
           cv_fail(err, "each needs a 'key' and a 'value' that are not empty");
}

static bool read_query(cv_arena *arena, yyjson_val *list, cv_meteor_pairs *out, cv_err *err) {
    if (!yyjson_is_arr(list) && !yyjson_is_null(list))
        return cv_fail(err, "expected a list of {key, value}, found %s", cv_json_kind(list));
    if (yyjson_arr_size(list) > CV_METEOR_MAX_PARAMETERS)
        return cv_fail(err, "they pass the limit of %d", CV_METEOR_MAX_PARAMETERS);
    *out = (cv_meteor_pairs){CV_ARENA_ARRAY(arena, cv_meteor_pair, yyjson_arr_size(list))};
    yyjson_arr_iter items = yyjson_arr_iter_with(list);
    for (yyjson_val *item; (item = yyjson_arr_iter_next(&items));)
        if (!read_parameter(arena, item, &out->at[out->count++], err))
            return false;
    return true;
}

static void read_body(cv_arena *arena, yyjson_val *value, cv_meteor_request *out) {
    CV_AUTO(cv_buf) json = {0};
    out->body_is_json = !yyjson_is_str(value) && !yyjson_is_null(value);
    if (out->body_is_json)
        cv_json_write(&json, value);
    out->body = keep(arena, out->body_is_json ? cv_buf_str(&json) : cv_json_str(value));
}

static bool read_timeout(yyjson_val *value, cv_nanos *out, cv_err *err) {
    double nanos = 0;
    if (yyjson_is_null(value))
        return true;
    if (cv_str_to_double(cv_json_str(value), &nanos))
        *out = nanos > 0 ? (cv_nanos)CV_MIN(nanos, 1e18) : 0;
    else if (!cv_go_duration_parse(cv_json_str(value), out, err))
        return false;
    *out = CV_MIN(*out, 365 * CV_DAY);
    return *out >= CV_MILLISECOND ||
           cv_fail(err, "it must be at least 1ms; a bare number is nanoseconds");
}

static bool read_value(cv_arena *arena, key which, yyjson_val *value, yyjson_val *before,
                       cv_meteor_request *out, cv_err *err) {
    cv_str *const texts[] = {[URL] = &out->url,
                             [METHOD] = &out->method,
                             [CONTENT_TYPE] = &out->content_type,
                             [ACCEPT] = &out->accept,
                             [ROUTE] = &out->route};
    switch (which) {
    case HEADERS:
        return read_headers(arena, value, before, &out->headers, err);
    case QUERY:
        return read_query(arena, value, &out->query, err);
    case BODY:
        read_body(arena, value, out);
        return true;
    case TIMEOUT:
        return read_timeout(value, &out->timeout, err);
    default:
        return read_text(arena, value, texts[which], err);
    }
}

/* *at_fault is the key that an error is about. */
static bool read_members(cv_arena *arena, yyjson_val *map, yyjson_val *before,
                         cv_meteor_request *out, key *at_fault, cv_err *err) {
    if (!yyjson_is_obj(map))
        return cv_fail(err, "expected a map, found %s", cv_json_kind(map));
    yyjson_val *given[KEYS + 1] = {0};
    yyjson_obj_iter names = yyjson_obj_iter_with(map);
    for (yyjson_val *name; (name = yyjson_obj_iter_next(&names));) {
        yyjson_val *value = yyjson_obj_iter_get_val(name),
                   *old = cv_json_get(before, cv_json_str(name));
        key which = *at_fault = key_named(cv_json_str(name));
        if (which == KEYS && !before)
            return cv_fail_unknown(err, (cv_pos){0}, "key", cv_arena_str(arena, cv_json_str(name)),
                                   recipe_names, KEYS, sizeof *recipe_names);
        if (!before && given[which] && !cv_json_equal(value, given[which]))
            return cv_fail(err, "%s: it stands twice, in two spellings", recipe_names[which]);
        given[which] = yyjson_is_null(value) ? NULL : value;
        if (which < KEYS && !cv_json_equal(value, old) &&
            !read_value(arena, which, value, old, out, err))
            return cv_wrap(err, "%s", recipe_names[which]);
    }
    return true;
}

static bool refuse(key which, const char *expected, key *at_fault, cv_err *err) {
    *at_fault = which;
    return cv_fail(err, "%s: it must be %s", recipe_names[which], expected);
}

static bool check(const cv_meteor_request *request, key *at_fault, cv_err *err) {
    CV_AUTO(cv_buf) scratch = {0};
    if (!cv_str_starts_nocase(request->url, "http") || !cv_url_origin(request->url, &scratch, err))
        return refuse(URL, "an absolute http(s) URL", at_fault, err);
    if (request->method.len && !cv_str_is(request->method, "GET") &&
        !cv_str_is(request->method, "POST"))
        return refuse(METHOD, "GET or POST", at_fault, err);
    if (!cv_str_is(request->content_type, JSON_TYPE))
        return refuse(CONTENT_TYPE, JSON_TYPE, at_fault, err);
    if (!cv_str_is(request->accept, JSON_TYPE))
        return refuse(ACCEPT, JSON_TYPE, at_fault, err);
    *at_fault = HEADERS;
    for (size_t i = 0; i < request->headers.count; i++)
        if (!cv_headers_add(&scratch, request->headers.at[i].name, request->headers.at[i].value,
                            err))
            return cv_wrap(err, "headers");
    return true;
}

static bool read_anew(cv_arena *arena, yyjson_val *json, cv_meteor_request *out, key *at_fault,
                      cv_err *err) {
    *out = (cv_meteor_request){.method = CV_STR("GET"), .timeout = CV_METEOR_DEFAULT_TIMEOUT};
    return read_members(arena, json, NULL, out, at_fault, err) && check(out, at_fault, err);
}

bool cv_meteor_request_read(cv_arena *arena, yyjson_val *json, cv_meteor_request *out,
                            cv_err *err) {
    return read_anew(arena, json, out, &(key){0}, err);
}

bool cv_meteor_request_update(cv_arena *arena, yyjson_val *before, yyjson_val *after,
                              cv_meteor_request *request, cv_err *err) {
    key at_fault;
    return read_members(arena, after, before, request, &at_fault, err) &&
           check(request, &at_fault, err);
}

/* A variable gives text, so this is how one stands for a number, a list or a mapping. */
static bool parse_marked(cv_arena *arena, cv_node *node, cv_err *err) {
    const cv_node *text = node->count == 1 ? cv_node_get(node, "$parse") : NULL;
    if (!text) {
        for (cv_node *child = node->child; child; child = child->next)
            if (!parse_marked(arena, child, err))
                return false;
        return true;
    }
    cv_node *documents = NULL;
    if (!cv_yaml_parse(arena, NULL, text->text, &documents, err))
        return cv_fail_at(err, text->pos, "$parse: the text is not YAML");
    cv_node parsed = documents->child ? *documents->child : (cv_node){CV_NULL};
    parsed.key = node->key;
    parsed.next = node->next;
    *node = parsed;
    return true;
}

static bool write_tree(cv_decoder *d, const cv_node *node, unsigned flags, cv_buf *out,
                       cv_err *err) {
    cv_node *tree = NULL;
    if (!cv_decode_tree(d, node, flags, &tree, err) || !parse_marked(d->arena, tree, err))
        return false;
    cv_node_write_json(tree, out);
    return true;
}

bool cv_meteor_as_json(cv_decoder *d, const cv_node *node, const cv_field *field, void *out,
                       cv_err *err) {
    CV_AUTO(cv_buf) json = {0};
    if (!cv_expect(node, CV_MAP, err) || !write_tree(d, node, field->flags, &json, err))
        return false;
    *(const char **)out = cv_arena_str(d->arena, cv_buf_str(&json));
    return true;
}
CV_TAKES(cv_meteor_as_json, .map_of = CV_LIKE(cv_as_tree));

bool cv_meteor_as_request(cv_decoder *d, const cv_node *node, const cv_field *field, void *out,
                          cv_err *err) {
    static const unsigned flags[KEYS + 1] = {[URL] = CV_URL,
                                             [HEADERS] = CV_SECRET_VARIABLES,
                                             [QUERY] = CV_SECRET_VARIABLES,
                                             [BODY] = CV_SECRET_VARIABLES};
    CV_AUTO(cv_buf) text = {0};
    CV_AUTO(cv_json) json = {0};
    if (!cv_expect(node, CV_MAP, err))
        return false;
    cv_buf_addc(&text, '{');
    CV_EACH (entry, node) {
        cv_json_write_key(&text, cv_str_of(entry->key));
        if (!write_tree(d, entry, flags[key_named(cv_str_of(entry->key))], &text, err))
            return cv_wrap(err, "%s", entry->key);
    }
    cv_buf_addc(&text, '}');
    key at_fault = KEYS;
    if (cv_json_parse_in_place(&json, &text, err) &&
        read_anew(d->arena, json.root, out, &at_fault, err))
        return true;
    err->pos = node->key_pos;
    CV_EACH (entry, node)
        if (key_named(cv_str_of(entry->key)) == at_fault)
            err->pos = at_fault == KEYS ? entry->key_pos : entry->pos;
    return false;
}
CV_TAKES(cv_meteor_as_request, .like = cv_meteor_as_json);

static void write_text(cv_buf *out, cv_str name, cv_str text) {
    cv_json_write_key(out, name);
    cv_json_write_string(out, text);
}

static void write_query(cv_meteor_pairs query, bool go_style, cv_buf *out) {
    if (!query.count && go_style) {
        cv_buf_adds(out, "null");
        return;
    }
    cv_buf_addc(out, '[');
    for (size_t i = 0; i < query.count; i++) {
        cv_buf_adds(out, i ? ",{" : "{");
        write_text(out, cv_str_of(go_style ? "Key" : "key"), query.at[i].name);
        write_text(out, cv_str_of(go_style ? "Value" : "value"), query.at[i].value);
        cv_buf_addc(out, '}');
    }
    cv_buf_addc(out, ']');
}

static void write_member(const cv_meteor_request *request, key which, bool go_style, cv_buf *out) {
    const cv_str texts[] = {[URL] = request->url,
                            [METHOD] = request->method,
                            [CONTENT_TYPE] = request->content_type,
                            [ACCEPT] = request->accept,
                            [BODY] = request->body,
                            [ROUTE] = request->route};
    cv_json_write_key(out, cv_str_of(go_style ? go_names[which] : recipe_names[which]));
    if (which == HEADERS) {
        cv_buf_addc(out, '{');
        for (size_t i = 0; i < request->headers.count; i++)
            write_text(out, request->headers.at[i].name, request->headers.at[i].value);
        cv_buf_addc(out, '}');
    } else if (which == QUERY) {
        write_query(request->query, go_style, out);
    } else if (which == TIMEOUT) {
        cv_buf_add_int(out, request->timeout);
    } else if (which == BODY && (request->body_is_json || !request->body.len)) {
        cv_buf_add(out, request->body.len ? request->body : CV_STR("null"));
    } else {
        cv_json_write_string(out, texts[which].len ? texts[which] : CV_STR(""));
    }
}

static bool selects(cv_str script, const char *name) {
    CV_AUTO(cv_buf) selector = {0};
    CV_AUTO(cv_buf) index = {0};
    cv_buf_printf(&selector, "request.%s", name);
    cv_buf_printf(&index, "request[\"%s\"]", name);
    return cv_str_has(script, cv_buf_cstr(&selector)) || cv_str_has(script, cv_buf_cstr(&index));
}

void cv_meteor_request_write(const cv_meteor_request *request, cv_str script, cv_buf *out) {
    cv_buf_addc(out, '{');
    for (key which = URL; which < KEYS; which++) {
        write_member(request, which, true, out);
        if (selects(script, recipe_names[which]))
            write_member(request, which, false, out);
    }
    cv_buf_addc(out, '}');
}

static void add_query(cv_meteor_pairs query, cv_buf *url) {
    CV_AUTO(cv_table) seen = {0};
    for (const cv_meteor_pair *pair = query.at; pair && pair < query.at + query.count; pair++)
        if (cv_table_put(&seen, cv_hash(pair->name, 0), 0))
            cv_url_set_param(url, pair->name, pair->value);
        else
            cv_url_add_param(url, pair->name, pair->value);
}

bool cv_meteor_request_build(const cv_meteor_request *request, cv_request *out, cv_err *err) {
    out->method = request->method.len ? request->method.ptr : "GET";
    out->route = request->route.len ? request->route.ptr : NULL;
    out->content_type = request->body.len ? JSON_TYPE : NULL;
    out->timeout = request->timeout;
    out->owns_headers = true;
    out->url.len = out->headers.len = 0;
    cv_url_add(request->url, &out->url);
    add_query(request->query, &out->url);
    cv_buf_set(&out->body, request->body);
    if (request->accept.len)
        cv_buf_adds(&out->headers, "Accept: " JSON_TYPE "\n");
    for (size_t i = 0; i < request->headers.count; i++) {
        cv_meteor_pair header = request->headers.at[i];
        bool overruled = (request->accept.len && cv_str_is_nocase(header.name, "accept")) ||
                         (request->body.len && cv_str_is_nocase(header.name, "content-type"));
        if (!overruled && !cv_headers_add(&out->headers, header.name, header.value, err))
            return false;
    }
    return true;
}
