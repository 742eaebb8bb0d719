#include "http/template.h"

#include "base/encode.h"
#include "http/auth.h"
#include "http/url.h"

#include <ctype.h>

static bool as_template(cv_decoder *d, const cv_node *node, const cv_field *field, void *out,
                        cv_err *err) {
    cv_source source = {0};
    return cv_decode_scalar(d, node, field->flags | CV_TEMPLATE, &source, err) &&
           cv_handlebars_compile(d->arena, &source, out, err);
}

/* A list repeats its name. */
static bool as_named_templates(cv_decoder *d, const cv_node *node, const cv_field *field, void *out,
                               cv_err *err) {
    if (!cv_expect(node, CV_MAP, err))
        return false;
    size_t most = 0;
    CV_EACH (entry, node)
        most += entry->count + 1;
    cv_named_templates list = {CV_ARENA_ARRAY(d->arena, cv_named_template, most), 0};
    CV_EACH (entry, node) {
        bool repeats = entry->kind == CV_LIST || entry->kind == CV_NULL;
        for (const cv_node *value = repeats ? entry->child : entry; value;
             value = repeats ? value->next : NULL) {
            list.at[list.count].name = entry->key;
            if (!as_template(d, value, field, (void *)&list.at[list.count++].value, err))
                return cv_wrap(err, "%s", entry->key);
        }
    }
    *(cv_named_templates *)out = list;
    return true;
}

/* A list of "Name: value" lines as a mapping. A variable may stand for a whole line. */
static bool split_lines(cv_decoder *d, const cv_node **node, cv_err *err) {
    cv_node *map = cv_node_new(d->arena, CV_MAP, CV_STR(""), (*node)->pos);
    CV_AUTO(cv_buf) escaped = {0};
    CV_EACH (line, *node) {
        cv_source source = {0};
        if (!cv_decode_scalar(d, line, CV_SECRET_VARIABLES | CV_TEMPLATE, &source, err))
            return false;
        if (!cv_str_has(source.text, ":"))
            return cv_fail_at(err, line->pos, "a header is written as 'Name: value'");
        cv_str value = source.text, name = cv_str_trim(cv_str_cut(&value, ':'));
        if (!cv_str_starts(cv_str_trim(line->text), cv_arena_str(d->arena, name)))
            cv_secrets_add(&d->log->secrets, value);
        escaped.len = 0;
        cv_escape_references(value, &escaped);
        cv_node_add(map, cv_arena_str(d->arena, name),
                    cv_node_new(d->arena, CV_TEXT, cv_buf_str(&escaped), line->pos));
    }
    *node = map;
    return true;
}

static bool as_headers(cv_decoder *d, const cv_node *node, const cv_field *field, void *out,
                       cv_err *err) {
    if (node->kind == CV_LIST && !split_lines(d, &node, err))
        return false;
    if (!as_named_templates(d, node, field, out, err))
        return false;
    const cv_named_templates *headers = out;
    CV_AUTO(cv_buf) value = {0};
    CV_AUTO(cv_buf) lines = {0};
    for (const cv_named_template *header = headers->at; header < headers->at + headers->count;
         header++) {
        value.len = 0;
        if ((cv_handlebars_is_constant(header->value) &&
             !cv_handlebars_render(header->value, &(cv_render){0}, &value, err)) ||
            !cv_headers_add(&lines, cv_str_of(header->name), cv_buf_str(&value), err))
            return cv_fail_at(err, cv_node_get(node, header->name)->key_pos, "%s", err->text);
    }
    cv_headers_note_secrets(cv_buf_str(&lines), &d->log->secrets);
    return true;
}

static bool as_shape(cv_decoder *d, const cv_node *node, const cv_field *field, void *out,
                     cv_err *err) {
    cv_node *expanded = NULL;
    return cv_decode_tree(d, node, field->flags | CV_TEMPLATE, &expanded, err) &&
           cv_shape_compile(d->arena, expanded, false, out, err);
}

static bool as_method(cv_decoder *d, const cv_node *node, const cv_field *field, void *out,
                      cv_err *err) {
    cv_source name = {0};
    if (!cv_decode_scalar(d, node, 0, &name, err))
        return false;
    char *method = *(char **)out = cv_arena_str(d->arena, name.text);
    for (char *c = method; *c; c++)
        *c = (char)toupper((unsigned char)*c);
    return (*method && strspn(method, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-") == name.text.len) ||
           cv_fail_at(err, node->pos, "'%s' is not an HTTP method", name.text.ptr);
}

#define AT(member) offsetof(cv_request_template, member)
const cv_field cv_request_fields[] = {
    {"url", as_template, AT(url), "A template; what it inserts is percent-encoded",
     .flags = CV_REQUIRED | CV_URL},
    {"method", as_method, AT(method), "GET, or POST where there is a body"},
    {"query", as_named_templates, AT(query), "Parameters to add to the URL",
     .flags = CV_SECRET_VARIABLES},
    {"headers", as_headers, AT(headers),
     "Headers, over those of 'http': a mapping, or a list of 'Name: value' lines",
     .flags = CV_SECRET_VARIABLES},
    {"json", as_shape, AT(json), "A JSON body, whose texts are templates",
     .flags = CV_SECRET_VARIABLES},
    {"form", as_named_templates, AT(form), "A URL-encoded body", .flags = CV_SECRET_VARIABLES},
    {"body", as_template, AT(body), "Any other body, as a template", .flags = CV_SECRET_VARIABLES},
    {"idempotent", cv_as_bool, AT(idempotent),
     "Whether a POST or PATCH only reads, and so can be sent again"},
    {"route", cv_as_text, AT(route), "What metrics call the request"},
    {0},
};

bool cv_as_request(cv_decoder *d, const cv_node *node, const cv_field *field, void *out,
                   cv_err *err) {
    node = cv_long_form(d, node, "url");
    cv_request_template *template = CV_ARENA_NEW(d->arena, cv_request_template);
    cv_source url = {0};
    if (!cv_decode(d, node, cv_request_fields, template, err) ||
        !cv_decode_scalar(d, cv_node_get(node, "url"), CV_URL, &url, err))
        return false;
    int bodies = !!template->json + !!template->form.at + !!template->body;
    if (bodies > 1)
        return cv_fail_at(err, node->key_pos,
                          "a request has one body, so give only one of json, form and body");
    if (bodies && !template->method)
        template->method = "POST";
    template->node = node;
    template->url_text = url.text.ptr;
    cv_str fixed = cv_str_upto(url.text, cv_str_find(url.text, CV_STR("{{")));
    bool past_host = cv_url_path(fixed).len || cv_str_has(fixed, "?") ||
                     cv_handlebars_is_constant(template->url);
    if (cv_url_is_absolute(fixed) && past_host)
        template->named_url = cv_arena_str(d->arena, fixed);
    *(cv_request_template **)out = template;
    return true;
}

bool cv_request_check(const cv_request_template *template, const cv_http_config *config,
                      cv_err *err) {
    const cv_node *node = cv_node_get(template->node, "url");
    cv_str url = cv_str_trim(cv_str_of(template->url_text));
    CV_AUTO(cv_buf) origin = {0};
    if (template->named_url && !cv_url_origin(cv_str_of(template->named_url), &origin, err))
        return cv_fail_at(err, node->pos, "%s: %s", cv_node_label(node), err->text);
    if (!cv_url_is_absolute(url) && !cv_str_starts(url, "{{") && !config->base_url)
        return cv_fail_at(
            err, node->pos,
            "%s: '%s' must start with http:// or https://, unless http.base_url is set",
            cv_node_label(node), url.ptr);
    return true;
}

static bool is_dot_segment(cv_str segment) {
    CV_AUTO(cv_buf) plain = {0};
    cv_percent_decode(cv_str_upto(segment, sizeof "%2e%2e"), false, &plain);
    return cv_str_is(cv_buf_str(&plain), ".") || cv_str_is(cv_buf_str(&plain), "..");
}

/* Sets *context, to say that the path has a record's text in it. */
static bool escape_in_url(void *context, cv_str text, cv_buf *out, cv_err *err) {
    if (!cv_str_has(cv_buf_str(out), "?")) {
        /* Nothing between two slashes would make it a request for something else. */
        if (text.len == 0 && (out->len == 0 || cv_str_ends(cv_buf_str(out), "/")))
            return cv_fail(err, "the value that follows '%.*s' is empty or missing",
                           CV_FMT(cv_buf_str(out)));
        *(bool *)context = true;
    }
    cv_percent_encode(text, "", out);
    return true;
}

static bool render_url(const cv_request_template *template, const cv_http_config *config,
                       cv_render context, cv_buf *out, cv_err *err) {
    CV_AUTO(cv_buf) url = {0};
    bool path_has_text = false;
    if (!cv_handlebars_is_lone_path(template->url)) {
        context.escape = escape_in_url;
        context.escape_context = &path_has_text;
    }
    if (!cv_handlebars_render(template->url, &context, &url, err))
        return false;
    if (url.len == 0 && !cv_handlebars_is_constant(template->url))
        return cv_fail(err, "%s is empty or missing", template->url_text);
    for (cv_str path = cv_url_path(cv_buf_str(&url)); path_has_text && path.len;)
        if (is_dot_segment(cv_str_cut(&path, '/')))
            return cv_fail(err, "a value makes a '.' or '..' segment in %.*s",
                           CV_FMT(cv_buf_str(&url)));
    cv_url_join(config->base_url, cv_buf_str(&url), out);
    return true;
}

typedef bool add_fn(cv_buf *out, cv_str name, cv_str value, cv_err *err);

static bool add_query(cv_buf *url, cv_str name, cv_str value, cv_err *err) {
    cv_url_add_param(url, name, value);
    return true;
}

static bool add_form(cv_buf *form, cv_str name, cv_str value, cv_err *err) {
    cv_form_add(form, name, value);
    return true;
}

/* Null is left out, and an array repeats the name. */
static bool add_value(add_fn *add, cv_buf *out, cv_str name, yyjson_val *value, cv_err *err) {
    if (yyjson_is_str(value))
        return add(out, name, cv_json_str(value), err);
    if (yyjson_is_arr(value)) {
        yyjson_arr_iter items = yyjson_arr_iter_with(value);
        while (yyjson_arr_iter_has_next(&items))
            if (!add_value(add, out, name, yyjson_arr_iter_next(&items), err))
                return false;
        return true;
    }
    CV_AUTO(cv_buf) json = {0};
    yyjson_val *xml_text = cv_json_get(value, CV_STR("$text"));
    if (xml_text)
        return add_value(add, out, name, xml_text, err);
    cv_json_write(&json, value);
    return yyjson_is_null(value) || add(out, name, cv_buf_str(&json), err);
}

static bool render_named(cv_named_templates list, const cv_render *context, add_fn *add,
                         cv_buf *out, cv_err *err) {
    CV_AUTO(cv_buf) text = {0};
    for (size_t i = 0; i < list.count; i++) {
        const cv_handlebars *template = list.at[i].value;
        cv_str name = cv_str_of(list.at[i].name);
        yyjson_val *value = cv_handlebars_lone_value(template, context);
        text.len = 0;
        if (!value && !cv_handlebars_render(template, context, &text, err))
            return cv_wrap(err, "%s", name.ptr);
        /* Leaving a filter out because of a typo would fetch the wrong records. */
        if (!value && text.len == 0 && cv_handlebars_is_lone_path(template))
            return cv_fail(err, "%s: its value is missing from the record", name.ptr);
        if (!(value ? add_value(add, out, name, value, err)
                    : add(out, name, cv_buf_str(&text), err)))
            return false;
    }
    return true;
}

/* context is the body's content type. */
static bool escape_in_body(void *context, cv_str text, cv_buf *out, cv_err *err) {
    cv_str type = *(const cv_str *)context;
    if (cv_str_has(type, "urlencoded")) {
        cv_percent_encode(text, "", out);
    } else if (cv_str_has(type, "json") || cv_str_has(type, "graphql")) {
        CV_AUTO(cv_buf) quoted = {0};
        cv_json_write_string(&quoted, text);
        cv_buf_add(out, (cv_str){quoted.ptr + 1, quoted.len - 2});
    } else if (cv_str_has(type, "xml")) {
        for (size_t i = 0; i < text.len; i++)
            cv_buf_printf(out, text.ptr[i] && strchr("<>&'\"", text.ptr[i]) ? "&#%d;" : "%c",
                          text.ptr[i]);
    } else {
        cv_buf_add(out, text);
    }
    return true;
}

static bool render_body(const cv_request_template *template, const cv_http_config *config,
                        cv_render context, cv_request *out, cv_err *err) {
    if (template->json) {
        out->content_type = "application/json";
        return cv_shape_render(template->json, &context, &out->body, err) || cv_wrap(err, "json");
    }
    if (template->form.at) {
        out->content_type = "application/x-www-form-urlencoded";
        return render_named(template->form, &context, add_form, &out->body, err) ||
               cv_wrap(err, "form");
    }
    if (!template->body)
        return true;
    cv_str type = cv_headers_get(cv_buf_str(&out->headers), CV_STR("content-type"));
    if (!type.ptr)
        type = cv_headers_get(cv_str_of(config->headers), CV_STR("content-type"));
    if (!cv_handlebars_is_lone_path(template->body)) {
        context.escape = escape_in_body;
        context.escape_context = &type;
    }
    return cv_handlebars_render(template->body, &context, &out->body, err) || cv_wrap(err, "body");
}

bool cv_request_render(const cv_request_template *template, const cv_http_config *config,
                       const cv_render *context, cv_request *out, cv_err *err) {
    cv_request_copy(out, &(cv_request){.method = template->method,
                                       .repeatable = template->idempotent,
                                       .route = template->route});
    return (render_url(template, config, *context, &out->url, err) || cv_wrap(err, "url")) &&
           (render_named(template->query, context, add_query, &out->url, err) ||
            cv_wrap(err, "query")) &&
           (render_named(template->headers, context, cv_headers_add, &out->headers, err) ||
            cv_wrap(err, "headers")) &&
           render_body(template, config, *context, out, err);
}
