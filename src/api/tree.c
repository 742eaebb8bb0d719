/* culvert's own form of an API: paths that nest, with operations on them. */
#include "api/reader.h"
#include "http/retry.h"

typedef struct {
    cv_api_field field;
    cv_api_schema schema;
    const cv_node *explode, *fields, *items, *preset;
} written_field;

#define AT(member) offsetof(written_field, member)
static const cv_field field_keys[] = {
    {"in", cv_as_choice, AT(field.in), "Where a parameter goes", .detail = cv_api_place_names},
    {"type", cv_as_choice, AT(schema.type), "What a value is converted to",
     .detail = cv_api_type_names},
    {"required", cv_as_bool, AT(field.required), "Whether a row without it is rejected"},
    {"default", cv_as_tree, AT(preset), "What is sent where a mapping gives nothing",
     .flags = CV_SECRET_VARIABLES},
    {"nullable", cv_as_bool, AT(schema.nullable), "Whether null is sent, or left out"},
    {"style", cv_as_choice, AT(field.style), "How lists and objects are spelled",
     .detail = cv_api_style_names},
    {"explode", cv_as_node, AT(explode), "Whether each item is a parameter of its own"},
    {"allow_reserved", cv_as_bool, AT(field.allow_reserved), "Whether / and : stay as they are"},
    {"fields", cv_as_node, AT(fields), "The members of an object"},
    {"items", cv_as_node, AT(items), "What a list holds"},
    {"content_type", cv_as_text, AT(field.content_type), "The type of a part"},
    {"attribute", cv_as_bool, AT(schema.xml.attribute), "In XML, whether it is an attribute"},
    {"element", cv_as_text, AT(schema.xml.name), "In XML, its name"},
    {"wrapped", cv_as_bool, AT(schema.xml.wrapped), "In XML, whether a list has an element"},
    {0},
};
#undef AT

static bool decode_fields(cv_decoder *d, const cv_node *map, cv_api_fields *out, cv_err *err);

static void release_json(void *json) {
    cv_json_drop(json);
}

static bool decode_preset(cv_decoder *d, const cv_node *node, yyjson_val **out, cv_err *err) {
    CV_AUTO(cv_buf) text = {0};
    cv_json *json = CV_ARENA_NEW(d->arena, cv_json);
    cv_arena_defer(d->arena, release_json, json);
    cv_node_write_json(node, &text);
    bool parsed = cv_json_parse(json, cv_buf_str(&text), err);
    *out = json->root;
    return parsed;
}

static bool decode_field(cv_decoder *d, const cv_node *node, cv_api_field *field, cv_err *err) {
    written_field written = {*field};
    cv_api_field item = cv_api_field_new("", CV_API_BODY);
    if (!cv_decode(d, cv_long_form(d, node, "type"), field_keys, &written, err) ||
        !decode_fields(d, written.fields, &written.schema.fields, err) ||
        (written.items && !decode_field(d, written.items, &item, err)) ||
        (written.preset && !decode_preset(d, written.preset, &written.schema.preset, err)))
        return false;
    if (written.field.in != field->in)
        return cv_fail_at(err, cv_node_get(node, "in")->key_pos, "'in' is only for parameters");
    *field = written.field;
    field->explode = field->style <= CV_STYLE_FORM;
    field->required |= written.preset != NULL;
    if (written.explode && field->style == CV_STYLE_PLAIN)
        field->style = CV_STYLE_FORM;
    written.schema.items = item.schema;
    if (written.items || written.fields)
        written.schema.type = written.items ? CV_API_ARRAY : CV_API_OBJECT;
    cv_api_schema *schema = CV_ARENA_NEW(d->arena, cv_api_schema);
    *schema = written.schema;
    field->schema = schema;
    return !written.explode || cv_as_bool(d, written.explode, field_keys, &field->explode, err);
}

static bool decode_fields(cv_decoder *d, const cv_node *map, cv_api_fields *out, cv_err *err) {
    if (map && !cv_expect(map, CV_MAP, err))
        return cv_wrap(err, "fields");
    *out = (cv_api_fields){CV_ARENA_ARRAY(d->arena, cv_api_field, map ? map->count : 0), 0};
    CV_EACH (entry, map) {
        out->at[out->count] = cv_api_field_new(entry->key, CV_API_BODY);
        if (!decode_field(d, entry, &out->at[out->count++], err))
            return cv_wrap(err, "%s", entry->key);
    }
    cv_api_fields_index(d->arena, out);
    return true;
}

static bool decode_parameter(cv_decoder *d, const cv_node *node, const char *path,
                             cv_api_field *field, cv_err *err) {
    node = cv_long_form(d, node, "in");
    const cv_node *stated = cv_node_get(node, "in");
    bool is_in_path = strstr(path, cv_arena_printf(d->arena, "{%s}", field->name));
    cv_api_place in = is_in_path ? CV_API_PATH : CV_API_QUERY;
    if (cv_node_text(stated) && !cv_as_choice(d, stated, field_keys, &in, err))
        return false;
    if (in == CV_API_BODY || (in == CV_API_PATH && !is_in_path))
        return cv_fail_at(err, node->pos, "%s",
                          in == CV_API_BODY ? "it belongs under the fields of 'body'"
                                            : "the path does not name it");
    *field = cv_api_field_new(field->name, in);
    return decode_field(d, node, field, err);
}

/* What a path hands down to all that is under it. */
typedef struct {
    const char *path;
    cv_api_fields parameters;
    const cv_node *http;
} branch;

static bool inherit(cv_decoder *d, const cv_node *node, branch *at, cv_err *err) {
    const cv_node *own = cv_node_get(node, "parameters"), *http = cv_node_get(node, "http");
    if (http)
        at->http = cv_api_layer_settings(d->arena, at->http, http);
    if (!own || own->kind == CV_NULL)
        return true;
    if (!cv_expect(own, CV_MAP, err))
        return cv_wrap(err, "parameters");
    cv_api_fields all = cv_api_fields_new(d->arena, at->parameters.count + own->count);
    for (size_t i = 0; i < at->parameters.count; i++)
        cv_api_fields_put(&all, at->parameters.at[i]);
    CV_EACH (entry, own) {
        cv_api_field field = {entry->key};
        if (!decode_parameter(d, entry, at->path, &field, err))
            return cv_wrap(err, "parameters: %s", entry->key);
        cv_api_fields_put(&all, field);
    }
    at->parameters = all;
    return true;
}

typedef struct {
    cv_api_content content;
    cv_api_schema schema;
    const cv_node *fields;
} written_content;

#define AT(member) offsetof(written_content, member)
static const cv_field content_keys[] = {
    {"type", cv_as_choice, AT(content.media), "How it is encoded", .detail = cv_api_media_names},
    {"content_type", cv_as_text, AT(content.content_type), "In place of the type's usual one"},
    {"fields", cv_as_node, AT(fields), "Its members, form fields or parts"},
    {"element", cv_as_text, AT(schema.xml.name), "In XML, the name of the root"},
    {"namespace", cv_as_text, AT(schema.xml.space), "In XML, the root's namespace"},
    {0},
};
#undef AT

static bool as_contents(cv_decoder *d, const cv_node *node, const cv_field *field, void *out,
                        cv_err *err) {
    static const char *const usual_types[] = {
        "application/json", "application/x-www-form-urlencoded", "multipart/form-data",
        "application/xml",  "text/plain; charset=utf-8",         "application/octet-stream"};
    written_content *written = CV_ARENA_NEW(d->arena, written_content);
    cv_api_content *content = &written->content;
    node = cv_long_form(d, node, "type");
    if (!cv_decode(d, node, content_keys, written, err) ||
        !decode_fields(d, written->fields, &written->schema.fields, err))
        return false;
    if (!content->content_type)
        content->content_type = usual_types[content->media];
    else if (!cv_node_get(node, "type"))
        content->media = cv_api_media_of(cv_str_of(content->content_type));
    content->schema = &written->schema;
    content->fields = written->schema.fields;
    *(cv_api_contents *)out = (cv_api_contents){content, 1};
    return true;
}

static const cv_field response_keys[] = {
    {"body", as_contents, offsetof(cv_api_response, contents), "What it holds"},
    {"headers", cv_as_texts, offsetof(cv_api_response, headers), "The headers that it has"},
    {0},
};

/* Decodes into the whole operation. */
static bool as_responses(cv_decoder *d, const cv_node *node, const cv_field *field, void *out,
                         cv_err *err) {
    cv_api_operation *operation = out;
    if (!cv_expect(node, CV_MAP, err))
        return false;
    operation->responses = CV_ARENA_ARRAY(d->arena, cv_api_response, node->count);
    CV_EACH (entry, node) {
        cv_api_response *response = &operation->responses[operation->response_count++];
        cv_status_range range;
        response->status = entry->key;
        if (!cv_status_range_parse(cv_str_of(entry->key), entry->key_pos, &range, err) ||
            !cv_decode(d, cv_long_form(d, entry, "body"), response_keys, response, err))
            return cv_wrap(err, "%s", entry->key);
    }
    return true;
}

#define AT(member) offsetof(cv_api_operation, member)
static const cv_field operation_keys[] = {
    {"name", cv_as_text, AT(name), "What mappings call it"},
    {"summary", cv_as_text, AT(summary), "What it does"},
    {"parameters", cv_as_nothing, 0, "Its own, besides those of its paths"},
    {"body", as_contents, AT(bodies), "What it takes"},
    {"responses", as_responses, 0, "What it gives, by status"},
    {"http", cv_as_nothing, 0, "Settings such as timeouts"},
    {0},
};

typedef struct {
    cv_decoder *decoder;
    CV_VEC(cv_api_operation) operations;
} tree_reader;

static bool decode_operation(tree_reader *r, const cv_node *node, const char *method, branch at,
                             cv_err *err) {
    cv_decoder *d = r->decoder;
    cv_api_operation operation = {cv_arena_printf(d->arena, "%s %s", method, at.path), method,
                                  at.path, .path_is_plain = true, .is_read = true};
    node = cv_long_form(d, node, "name");
    if (!cv_decode(d, node, operation_keys, &operation, err) || !inherit(d, node, &at, err))
        return false;
    operation.parameters = at.parameters;
    operation.http = at.http;
    operation.needs_body = operation.bodies.count;
    cv_api_match_path(d->arena, &operation);
    CV_PUSH(r->operations, operation);
    return true;
}

static bool decode_path(tree_reader *r, const cv_node *node, branch at, cv_err *err) {
    static const char *const keys[] = {"get",    "head",    "post",       "put",  "patch",
                                       "delete", "options", "parameters", "http", "/PATH"};
    cv_str parent = cv_str_of(at.path);
    parent.len -= cv_str_ends(parent, "/");
    at.path = cv_arena_printf(r->decoder->arena, "%.*s%s%s", CV_FMT(parent),
                              node->key[0] == '/' ? "" : "/", node->key);
    if (!cv_expect(node, CV_MAP, err) || !inherit(r->decoder, node, &at, err))
        return false;
    CV_EACH (entry, node) {
        size_t method = cv_api_word_index(cv_api_methods, cv_str_of(entry->key));
        if (!strcmp(entry->key, "parameters") || !strcmp(entry->key, "http"))
            continue;
        if (method == CV_NOT_FOUND && entry->key[0] != '/')
            return cv_fail_unknown(err, entry->key_pos, "key", entry->key, keys, CV_COUNT(keys),
                                   sizeof *keys);
        if (method == CV_NOT_FOUND ? !decode_path(r, entry, at, err)
                                   : !decode_operation(r, entry, cv_api_methods[method], at, err))
            return cv_wrap(err, "%s", entry->key);
    }
    return true;
}

static bool decode_root(tree_reader *r, const cv_node *root, cv_api *api, cv_err *err) {
    const cv_node *paths = cv_node_get(root, "paths");
    branch top = {""};
    if (!paths)
        return cv_fail_at(
            err, root->pos,
            "an API has 'paths', and an OpenAPI document also 'openapi' or 'swagger'");
    CV_EACH (entry, root)
        if (strcmp(entry->key, "title") == 0)
            api->title = cv_node_text(entry);
        else if (entry != paths && strcmp(entry->key, "parameters") != 0)
            cv_node_add(api->http, entry->key, cv_node_copy(api->arena, entry));
    if (!cv_expect(paths, CV_MAP, err))
        return cv_wrap(err, "paths");
    if (!inherit(r->decoder, root, &top, err))
        return false;
    CV_EACH (entry, paths)
        if (!decode_path(r, entry, top, err))
            return cv_wrap(err, "%s", entry->key);
    return true;
}

bool cv_tree_decode(cv_decoder *d, const cv_node *root, cv_api *api, cv_err *err) {
    tree_reader r = {d};
    bool decoded = decode_root(&r, root, api, err);
    cv_arena_defer(d->arena, free, r.operations.at);
    api->operations = r.operations.at;
    api->operation_count = r.operations.count;
    return decoded;
}
