/* The script store's own flavour: request(position) and parse(response, position). */
#include "base/encode.h"
#include "base/file.h"
#include "codec/charset.h"
#include "codec/format.h"
#include "http/url.h"
#include "lang/js/reload.h"
#include "store/script/script.h"

typedef struct {
    const cv_script_options *options;
    cv_js_reloader reloader;
    cv_js *js;
    cv_js_value request, parse;
    cv_buf text;
    cv_json json;
} script;

static void drop_functions(void *object) {
    script *s = object;
    cv_js_value_drop(&s->request);
    cv_js_value_drop(&s->parse);
}

static void release(void *object) {
    script *s = object;
    cv_buf_drop(&s->text);
    cv_json_drop(&s->json);
}

static bool start(void *object, cv_arena *arena, cv_err *err) {
    script *s = object;
    const cv_source *source = &s->options->source;
    if (!cv_js_compile(arena, source, &s->options->js, &s->js, err) ||
        !cv_js_start(s->js, NULL, err))
        return false;
    cv_arena_defer(arena, drop_functions, s);
    cv_js_function(s->js, "request", &s->request);
    return cv_js_function(s->js, "parse", &s->parse) ||
           cv_fail_at(err, source->start, "the script must define parse(response, position)");
}

static bool load(cv_decoder *d, cv_script_options *options, cv_err *err) {
    script *s = options->script = CV_ARENA_NEW(d->arena, script);
    s->options = options;
    cv_arena_defer(d->arena, release, s);
    return (!options->file ||
            cv_source_read(d->arena, options->file, cv_node_get(options->node, "file")->pos,
                           &options->source, err)) &&
           cv_js_reloader_open(&s->reloader, d->arena, start, s, err);
}

static void restart(void *handle) {
    cv_js_reloader_restart(&((script *)handle)->reloader);
}

/* A misspelt 'more' would end the list early, so no unknown key is let through. */
static bool check_keys(yyjson_val *object, const char *const *known, size_t count, cv_err *err) {
    if (!yyjson_is_obj(object))
        return cv_fail(err, "expected an object, found %s", cv_json_kind(object));
    yyjson_obj_iter keys = yyjson_obj_iter_with(object);
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&keys));) {
        size_t i = 0;
        while (i < count && !cv_str_is(cv_json_str(key), known[i]))
            i++;
        if (i == count)
            return cv_fail_unknown(err, (cv_pos){0}, "key", yyjson_get_str(key), known, count,
                                   sizeof *known);
    }
    return true;
}

/* Calls a function whose last argument is the position, and parses what it returns. */
static bool call(script *s, const cv_js_value *function, JSValue *arguments, int count,
                 yyjson_val *position, cv_err *err) {
    CV_AUTO(cv_js_value) last = {function->context, cv_js_from_json(s->js, position)};
    CV_AUTO(cv_js_value) result = {0};
    arguments[count - 1] = last.value;
    s->text.len = 0;
    return cv_js_call(s->js, function->value, count, arguments, &result, err) &&
           cv_js_write(s->js, result.value, CV_JS_OMIT_UNDEFINED, &s->text, err) &&
           cv_json_parse_in_place(&s->json, &s->text, err);
}

static bool blame(const script *s, const char *function, cv_err *err) {
    if (!err->pos.line)
        err->pos = s->options->source.start;
    return cv_wrap(err, "%s", function);
}

typedef enum { IN_QUERY, IN_HEADERS, IN_FORM } place;

/* Null is left out, and an array repeats the name. */
static bool add_value(place where, cv_str name, yyjson_val *value, cv_request *out, cv_err *err) {
    yyjson_arr_iter items = yyjson_arr_iter_with(value);
    while (yyjson_arr_iter_has_next(&items))
        if (!add_value(where, name, yyjson_arr_iter_next(&items), out, err))
            return false;
    if (yyjson_is_arr(value) || yyjson_is_null(value))
        return true;
    CV_AUTO(cv_buf) json = {0};
    cv_json_write(&json, value);
    cv_str text = yyjson_is_str(value) ? cv_json_str(value) : cv_buf_str(&json);
    if (where == IN_HEADERS)
        return cv_headers_add(&out->headers, name, text, err);
    if (where == IN_QUERY)
        cv_url_add_param(&out->url, name, text);
    else
        cv_form_add(&out->body, name, text);
    return true;
}

static yyjson_val *given(yyjson_val *object, const char *key) {
    yyjson_val *value = yyjson_obj_get(object, key);
    return yyjson_is_null(value) ? NULL : value;
}

static bool add_named(yyjson_val *request, const char *key, place where, cv_request *out,
                      cv_err *err) {
    yyjson_val *object = given(request, key);
    if (object && !yyjson_is_obj(object))
        return cv_fail(err, "%s: expected an object, found %s", key, cv_json_kind(object));
    yyjson_obj_iter names = yyjson_obj_iter_with(object);
    for (yyjson_val *name; (name = yyjson_obj_iter_next(&names));)
        if (!add_value(where, cv_json_str(name), yyjson_obj_iter_get_val(name), out, err))
            return false;
    return true;
}

static bool set_url(const script *s, yyjson_val *url, cv_request *out, cv_err *err) {
    if (!yyjson_is_str(url))
        return cv_fail(err, "url: expected text, found %s", cv_json_kind(url));
    out->url.len = 0;
    return cv_url_resolve(cv_str_of(s->options->url), cv_json_str(url), &out->url, err);
}

static bool set_method(yyjson_val *name, cv_request *out, cv_err *err) {
    static const char *const methods[] = {"GET", "HEAD",  "OPTIONS", "POST",
                                          "PUT", "PATCH", "DELETE"};
    for (size_t i = 0; i < CV_COUNT(methods); i++)
        if (cv_str_is_nocase(cv_json_str(name), methods[i])) {
            out->method = methods[i];
            return true;
        }
    return cv_fail(err, "method: '%.*s' is not an HTTP method", CV_FMT(cv_json_str(name)));
}

static bool set_body(yyjson_val *request, cv_request *out, cv_err *err) {
    yyjson_val *json = given(request, "json"), *form = given(request, "form"),
               *body = given(request, "body");
    if (!!json + !!form + !!body > 1 || (body && !yyjson_is_str(body)))
        return cv_fail(err, "give only one of json, form and body, and body as text");
    if ((json || form || body) && cv_method_is_safe(out->method))
        out->method = "POST";
    out->content_type = json   ? "application/json"
                        : form ? "application/x-www-form-urlencoded"
                               : NULL;
    if (json)
        cv_json_write(&out->body, json);
    cv_buf_add(&out->body, cv_json_str(body));
    return add_named(request, "form", IN_FORM, out, err);
}

static bool fill_request(const script *s, yyjson_val *request, cv_request *out, cv_err *err) {
    static const char *const keys[] = {"url", "method", "query", "headers", "json", "form", "body"};
    if (yyjson_is_str(request))
        return set_url(s, request, out, err);
    yyjson_val *url = given(request, "url"), *method = given(request, "method");
    return check_keys(request, keys, CV_COUNT(keys), err) && (!url || set_url(s, url, out, err)) &&
           set_body(request, out, err) && (!method || set_method(method, out, err)) &&
           add_named(request, "query", IN_QUERY, out, err) &&
           add_named(request, "headers", IN_HEADERS, out, err);
}

static bool make_request(void *handle, yyjson_val *position, cv_request *out, cv_err *err) {
    script *s = handle;
    if (!cv_js_reloader_use(&s->reloader, err))
        return false;
    JSValue arguments[1];
    cv_js_begin(s->js);
    return !s->request.context ||
           (call(s, &s->request, arguments, 1, position, err) &&
            fill_request(s, s->json.root, out, err)) ||
           blame(s, "request", err);
}

/* A body that its content type calls JSON must parse. */
static JSValue make_body(script *s, const cv_reply *reply, cv_str bytes, cv_script_page *page) {
    cv_str type = cv_reply_header(reply, "content-type");
    CV_AUTO(cv_charset) charset;
    cv_charset_open(&charset, cv_charset_label(type));
    cv_str body = cv_charset_decode(&charset, bytes, true);
    CV_AUTO(cv_json) json = {0};
    cv_err ignored;
    if (cv_json_parse(&json, body, &ignored))
        return cv_js_from_json(s->js, json.root);
    if (body.len && cv_status_is_success(reply->status) &&
        cv_format_of_content_type(type) == CV_FORMAT_JSON)
        page->flaw = "the body is not JSON";
    s->text.len = 0;
    cv_utf8_repair(body, &s->text);
    return cv_js_from_text(cv_js_context(s->js), cv_buf_str(&s->text));
}

/* Gives {status, url, headers, body}. */
static JSValue make_response(script *s, const cv_reply *reply, cv_str body, cv_script_page *page) {
    JSContext *context = cv_js_context(s->js);
    cv_err ignored;
    s->text.len = 0;
    cv_buf_printf(&s->text, "{\"status\":%d,\"url\":", reply->status);
    cv_json_write_string(&s->text, cv_buf_str(&reply->url));
    cv_json_write_key(&s->text, CV_STR("headers"));
    cv_headers_write_json(cv_buf_str(&reply->headers), &s->text);
    cv_buf_addc(&s->text, '}');
    cv_json_parse(&s->json, cv_buf_str(&s->text), &ignored);
    JSValue response = cv_js_from_json(s->js, s->json.root);
    JSValue value = make_body(s, reply, body, page);
    if (JS_IsException(response))
        JS_FreeValue(context, value);
    else if (!JS_IsException(value) && JS_SetPropertyStr(context, response, "body", value) >= 0)
        return response;
    JS_FreeValue(context, response);
    return JS_EXCEPTION;
}

static bool fill_page(yyjson_val *result, cv_script_page *page, cv_err *err) {
    static const char *const keys[] = {"items", "position", "more"};
    yyjson_val *items = yyjson_is_arr(result) ? result : yyjson_obj_get(result, "items"),
               *position = yyjson_obj_get(result, "position"), *more = given(result, "more");
    if (!yyjson_is_arr(result) && !check_keys(result, keys, CV_COUNT(keys), err))
        return false;
    if (!yyjson_is_arr(items))
        return cv_fail(err, "items: expected an array, found %s", cv_json_kind(items));
    if (more && !yyjson_is_bool(more))
        return cv_fail(err, "more: expected true or false, found %s", cv_json_kind(more));
    yyjson_arr_iter each = yyjson_arr_iter_with(items);
    while (yyjson_arr_iter_has_next(&each)) {
        cv_json_write(&page->records.text, yyjson_arr_iter_next(&each));
        cv_batch_end_record(&page->records, false);
    }
    if (position)
        cv_json_write(&page->position, position);
    page->more = yyjson_is_true(more);
    return true;
}

static bool parse_reply(void *handle, yyjson_val *position, const cv_reply *reply, cv_str body,
                        cv_script_page *page, cv_err *err) {
    script *s = handle;
    cv_js_begin(s->js);
    CV_AUTO(cv_js_value) response = {s->parse.context, make_response(s, reply, body, page)};
    JSValue arguments[2] = {response.value};
    return page->flaw ||
           (call(s, &s->parse, arguments, 2, position, err) &&
            fill_page(s->json.root, page, err)) ||
           blame(s, "parse", err);
}

const cv_script_flavour cv_native_flavour = {load, make_request, parse_reply, restart};
