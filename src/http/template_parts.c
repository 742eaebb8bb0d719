/* A request's 'multipart'. */
#include "http/template.h"

typedef struct {
    const char *name;
    cv_template value, file, filename, content_type;
    const cv_shape *json;
    cv_named_templates headers;
} part_template;

struct cv_parts_template {
    part_template *at;
    size_t count;
};

#define AT(member) offsetof(part_template, member)
static const cv_field part_fields[] = {
    {"value", cv_as_template, AT(value), "The part's text", .flags = CV_SECRET_VARIABLES},
    {"json", cv_as_body_shape, AT(json), "JSON, whose texts are templates",
     .flags = CV_SECRET_VARIABLES},
    {"file", cv_as_template, AT(file), "The path of a file to send"},
    {"filename", cv_as_template, AT(filename), "The name to give, by default a file's own"},
    {"content_type", cv_as_template, AT(content_type), "The part's media type"},
    {"headers", cv_as_headers, AT(headers), "The part's other headers",
     .flags = CV_SECRET_VARIABLES},
    {0},
};

static bool decode_part(cv_decoder *d, const cv_node *node, const cv_field *field,
                        part_template *out, cv_err *err) {
    if (node->kind != CV_MAP || cv_node_get(node, "go"))
        return cv_as_template(d, node, field, &out->value, err);
    return cv_decode(d, node, part_fields, out, err) &&
           (cv_template_is_set(&out->value) + cv_template_is_set(&out->file) + !!out->json == 1 ||
            cv_fail_at(err, node->pos, "a part has one of value, json and file"));
}

bool cv_as_parts(cv_decoder *d, const cv_node *node, const cv_field *field, void *out,
                 cv_err *err) {
    if (!cv_expect(node, CV_MAP, err))
        return false;
    node = cv_repeat_names(d->arena, node);
    cv_parts_template *parts = CV_ARENA_NEW(d->arena, cv_parts_template);
    parts->at = CV_ARENA_ARRAY(d->arena, part_template, node->count + 1);
    CV_EACH (entry, node) {
        part_template *part = &parts->at[parts->count++];
        part->name = entry->key;
        if (!decode_part(d, entry, field, part, err))
            return cv_wrap(err, "%s", entry->key);
    }
    *(const cv_parts_template **)out = parts;
    return parts->count || cv_fail_at(err, node->pos, "at least one part is needed");
}

static const cv_form part_form = {"part", .fields = part_fields, .also = CV_LIKE(cv_as_template)};
CV_TAKES(cv_as_parts, .map_of = CV_FORM(.also = &part_form, .list_of = &part_form));

/* What the repeats of one part share. */
typedef struct {
    const part_template *template;
    cv_request *request;
    cv_buf filename, content_type, headers;
} part_maker;

static void part_maker_drop(part_maker *maker) {
    cv_buf_drop(&maker->filename);
    cv_buf_drop(&maker->content_type);
    cv_buf_drop(&maker->headers);
}

static bool add_part(void *context, cv_str name, cv_str data, cv_err *err) {
    part_maker *maker = context;
    const cv_template *file = &maker->template->file;
    cv_part part = {cv_template_is_set(file),
                    name,
                    data,
                    cv_buf_str(&maker->filename),
                    cv_buf_str(&maker->content_type),
                    cv_buf_str(&maker->headers)};
    return ((!part.is_file || cv_template_check_path(file, data, err)) &&
            cv_request_add_part(maker->request, &part, err)) ||
           cv_wrap(err, "%s", name.ptr);
}

static bool render_if_set(const cv_template *template, const cv_render *context, cv_buf *out,
                          cv_err *err) {
    return !cv_template_is_set(template) || cv_template_render_whole(template, context, out, err);
}

static bool render_part(const part_template *part, const cv_render *context, cv_request *out,
                        cv_err *err) {
    CV_AUTO(part_maker) maker = {part, out};
    CV_AUTO(cv_buf) json = {0};
    if (!render_if_set(&part->filename, context, &maker.filename, err) ||
        !render_if_set(&part->content_type, context, &maker.content_type, err) ||
        !cv_request_render_headers(part->headers, context, &maker.headers, err) ||
        (part->json && !cv_shape_render(part->json, context, &json, err)))
        return cv_wrap(err, "%s", part->name);
    if (part->json) {
        if (maker.content_type.len == 0)
            cv_buf_adds(&maker.content_type, "application/json");
        return add_part(&maker, cv_str_of(part->name), cv_buf_str(&json), err);
    }
    cv_named_template content = {part->name,
                                 cv_template_is_set(&part->file) ? part->file : part->value};
    return cv_templates_each((cv_named_templates){&content, 1}, context, add_part, &maker, err);
}

bool cv_parts_render(const cv_parts_template *template, const cv_render *context, cv_request *out,
                     cv_err *err) {
    out->body_kind = CV_BODY_PARTS;
    for (size_t i = 0; i < template->count; i++)
        if (!render_part(&template->at[i], context, out, err))
            return false;
    return true;
}
