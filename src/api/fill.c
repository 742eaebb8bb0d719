/* A mapping's request for one record. */
#include "api/binding.h"
#include "base/encode.h"
#include "http/url.h"

static bool look_up(cv_mapping *mapping, cv_argument *argument, const cv_render *context,
                    cv_err *err) {
    argument->value =
        argument->lone ? cv_handlebars_lone_value(argument->lone, context) : argument->constant;
    if (argument->value || !argument->shape)
        return true;
    mapping->text.len = 0;
    if (!cv_shape_render(argument->shape, context, &mapping->text, err) ||
        !cv_json_parse(&argument->rendered, cv_buf_str(&mapping->text), err))
        return cv_wrap(err, "%s", argument->field.name);
    if (!argument->lone || !yyjson_is_null(argument->rendered.root))
        argument->value = argument->rendered.root;
    return true;
}

static bool fail_missing(const cv_mapping *mapping, const cv_argument *argument, cv_err *err) {
    return cv_fail(err, "%s needs '%s', and there is no value for it", mapping->operation->name,
                   argument->field.name);
}

/* Leaves value NULL where nothing is to be sent. */
static bool evaluate(cv_mapping *mapping, cv_argument *argument, const cv_render *context,
                     cv_err *err) {
    const cv_api_schema *schema = argument->field.schema;
    if (!look_up(mapping, argument, context, err))
        return false;
    yyjson_val *value = argument->value;
    bool needs_text = argument->field.required && argument->field.in != CV_API_BODY;
    if (yyjson_equals_str(value, "") &&
        (needs_text || schema->type > CV_API_STRING)) /* an empty cell */
        value = NULL;
    bool takes_null =
        argument->field.in == CV_API_BODY && mapping->content->media == CV_MEDIA_JSON &&
        (schema->nullable || (schema->type == CV_API_ANY && !argument->field.required));
    if (yyjson_is_null(value) && !takes_null)
        value = NULL;
    argument->value = cv_api_convert(schema, value, &argument->converted);
    return value || !argument->field.required || !argument->shape ||
           fail_missing(mapping, argument, err);
}

static bool write_path(cv_mapping *mapping, cv_buf *url, cv_err *err) {
    bool is_plain = mapping->operation->path_is_plain;
    const char *keep = is_plain ? "/!$&'()*+,;=:@" : "/!$&'()*+,;=:@%?";
    cv_str rest = cv_str_of(mapping->operation->path), text, name;
    if (!is_plain) /* a fragment only tells two operations apart */
        rest = cv_str_cut(&rest, '#');
    while (cv_api_next_placeholder(&rest, &text, &name)) {
        /* It is required, so it is there. */
        const cv_argument *argument = cv_arguments_find(mapping, CV_API_PATH, name);
        cv_percent_encode(text, keep, url);
        size_t start = url->len;
        cv_api_write_styled(&argument->field, argument->value, url);
        if (url->len == start)
            return fail_missing(mapping, argument, err);
    }
    cv_percent_encode(text, keep, url);
    return cv_url_check_segments(cv_buf_str(url), err);
}

static bool add_parameter(cv_mapping *mapping, const cv_argument *argument, cv_request *out,
                          cv_err *err) {
    const cv_api_field *field = &argument->field;
    cv_buf *text = field->in == CV_API_QUERY    ? &mapping->query
                   : field->in == CV_API_COOKIE ? &mapping->cookies
                                                : &mapping->text;
    mapping->text.len = 0;
    size_t start = text->len;
    cv_api_write_styled(field, argument->value, text);
    if (field->in == CV_API_HEADER)
        return cv_headers_add(&out->headers, cv_str_of(field->name), cv_buf_str(text), err);
    return text->len > start || !field->required || fail_missing(mapping, argument, err);
}

static bool add_parameters(cv_mapping *mapping, const cv_http_config *config, cv_request *out,
                           cv_err *err) {
    mapping->query.len = 0;
    cv_buf_set(&mapping->cookies, cv_headers_get(cv_str_of(config->headers), CV_STR("cookie")));
    size_t configured = mapping->cookies.len;
    for (const cv_argument *at = mapping->arguments; at < mapping->arguments + mapping->count; at++)
        if (at->value && at->field.in != CV_API_PATH && at->field.in != CV_API_BODY &&
            !add_parameter(mapping, at, out, err))
            return false;
    return (mapping->cookies.len == configured ||
            cv_headers_add(&out->headers, CV_STR("Cookie"), cv_buf_str(&mapping->cookies), err)) &&
           (!mapping->accept ||
            cv_headers_add(&out->headers, CV_STR("Accept"), cv_str_of(mapping->accept), err));
}

static bool write_url(cv_mapping *mapping, const cv_http_config *config, cv_buf *out, cv_err *err) {
    cv_buf *url = &mapping->url;
    cv_buf_set(url, cv_str_of(mapping->prefix));
    if (!write_path(mapping, url, err))
        return false;

    if (mapping->query.len) {
        cv_buf_addc(url, cv_str_has(cv_buf_str(url), "?") ? '&' : '?');
        cv_buf_add(url, cv_buf_str(&mapping->query));
    }
    cv_url_join(mapping->server ? mapping->server : config->base_url, cv_buf_str(url), out);
    return true;
}

static bool set_whole_body(cv_mapping *mapping, const cv_render *context, cv_request *out,
                           cv_err *err) {
    const cv_argument *body = mapping->whole_body;
    if (!body->value)
        return true;
    if (!cv_template_is_set(&body->file))
        return cv_api_set_body(mapping->content, body->value, out, err);
    mapping->text.len = 0;
    if (!cv_template_render_whole(&body->file, context, &mapping->text, err) ||
        !cv_template_check_path(&body->file, cv_buf_str(&mapping->text), err) ||
        !cv_request_set_file(out, cv_buf_str(&mapping->text), err))
        return false;
    out->content_type = mapping->content->content_type;
    return true;
}

/* Files come last, as servers that stream an upload need its other fields first. */
static bool set_members(cv_mapping *mapping, const cv_render *context, cv_request *out,
                        cv_err *err) {
    const cv_argument *end = mapping->arguments + mapping->count;
    size_t count = 0;
    for (const cv_argument *at = mapping->arguments; at < end; at++)
        if (at->field.in == CV_API_BODY && at->value && !at->parts)
            mapping->members[count++] = (cv_api_member){&at->field, at->value};
    if (!cv_api_set_members(mapping->content, mapping->members, count, out, err))
        return false;
    for (const cv_argument *at = mapping->arguments; at < end; at++) {
        size_t before = out->body.len;
        if (!at->parts || (at->shape && !at->value))
            continue;
        if (!cv_parts_render(at->parts, context, out, err))
            return false;
        if (out->body.len == before && at->field.required)
            return fail_missing(mapping, at, err);
    }
    return true;
}

bool cv_mapping_fill(void *filler, const cv_http_config *config, const cv_render *context,
                     cv_request *out, cv_err *err) {
    cv_mapping *mapping = filler;
    for (size_t i = 0; i < mapping->count; i++)
        if (!evaluate(mapping, &mapping->arguments[i], context, err))
            return false;
    if (!add_parameters(mapping, config, out, err) || !write_url(mapping, config, &out->url, err))
        return false;
    return !mapping->content ||
           (mapping->whole_body ? set_whole_body : set_members)(mapping, context, out, err) ||
           cv_wrap(err, "body");
}
