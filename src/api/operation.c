/* One operation of an OpenAPI 3 or Swagger 2 document: its parameters, bodies and responses. */
#include "api/reader.h"

static yyjson_val *member(const cv_api *api, yyjson_val *object, const char *key) {
    return cv_refs_follow(&api->openapi->refs, yyjson_obj_get(object, key));
}

static cv_pos place_of(const cv_api *api, yyjson_val *value) {
    return cv_refs_node(&api->openapi->refs, value)->pos;
}

/* From a parameter or an encoding. */
static bool read_style(const cv_api *api, yyjson_val *source, cv_api_field *field, cv_err *err) {
    yyjson_val *style = yyjson_obj_get(source, "style"),
               *explode = yyjson_obj_get(source, "explode");
    field->allow_reserved = cv_member_is_true(source, "allowReserved");
    if (field->style == CV_STYLE_PLAIN && (explode || field->allow_reserved))
        field->style = CV_STYLE_FORM;
    if (style && !yyjson_equals_str(style, "cookie")) {
        size_t index = cv_api_word_index(cv_api_style_names, cv_json_str(style));
        if (index == CV_NOT_FOUND)
            return cv_fail_at(err, place_of(api, style), "unknown style '%.*s'",
                              CV_FMT(cv_json_str(style)));
        field->style = (cv_api_style)index;
        field->explode = field->style == CV_STYLE_FORM;
    }
    if (explode)
        field->explode = yyjson_is_true(explode);
    return true;
}

static void read_collection_format(yyjson_val *source, cv_api_field *field) {
    cv_str format = cv_json_str(yyjson_obj_get(source, "collectionFormat"));
    if (field->schema->type != CV_API_ARRAY)
        return;
    field->explode = cv_str_is(format, "multi");
    field->style = cv_str_is(format, "ssv")          ? CV_STYLE_SPACES
                   : cv_str_is(format, "pipes")      ? CV_STYLE_PIPES
                   : cv_str_is(format, "tsv")        ? CV_STYLE_TABS
                   : field->style == CV_STYLE_SIMPLE ? CV_STYLE_SIMPLE
                                                     : CV_STYLE_FORM;
}

static bool read_parameter(cv_api *api, yyjson_val *source, cv_api_field *field, cv_err *err) {
    const char *name = cv_member_text(source, "name");
    cv_str in = cv_str_of(cv_member_text(source, "in"));
    size_t place =
        cv_str_is(in, "formData") ? CV_API_BODY : cv_api_word_index(cv_api_place_names, in);
    if (!name || place == CV_NOT_FOUND)
        return cv_fail_at(err, place_of(api, source),
                          "a parameter needs a 'name', and an 'in' such as path, query, header or "
                          "cookie");
    *field = cv_api_field_new(name, (cv_api_place)place);
    field->required = cv_member_is_true(source, "required");
    field->description = cv_member_text(source, "description");
    yyjson_val *content = yyjson_obj_get(source, "content");
    yyjson_val *schema = yyjson_obj_get(yyjson_obj_size(content) ? content + 2 : source, "schema");
    field->schema = cv_openapi_schema(api, schema ? schema : source);
    if (yyjson_obj_size(content) && cv_api_media_of(cv_json_str(content + 1)) == CV_MEDIA_JSON)
        field->style = CV_STYLE_JSON;
    else if (api->openapi->is_swagger)
        read_collection_format(source, field);
    else
        return read_style(api, source, field, err);
    return true;
}

/* Swagger 2 lists the body among the parameters. */
typedef struct {
    cv_api_fields form;
    yyjson_val *body;
} swagger_body;

/* OpenAPI 3 has other ways to state these, and says to ignore them. */
static bool is_ignored(const cv_api *api, const cv_api_field *field) {
    static const char *const names[] = {"accept", "content-type", "authorization", NULL};
    return !api->openapi->is_swagger && field->in == CV_API_HEADER &&
           cv_api_word_index(names, cv_str_of(field->name)) != CV_NOT_FOUND;
}

static bool read_parameters(cv_api *api, cv_api_operation *operation, swagger_body *swagger,
                            cv_err *err) {
    yyjson_val *lists[] = {member(api, operation->path_item, "parameters"),
                           member(api, operation->source, "parameters")};
    size_t most = yyjson_arr_size(lists[0]) + yyjson_arr_size(lists[1]);
    operation->parameters = cv_api_fields_new(api->arena, most);
    swagger->form = cv_api_fields_new(api->arena, most);
    for (size_t i = 0; i < CV_COUNT(lists); i++) {
        if (lists[i] && !yyjson_is_arr(lists[i]) && !yyjson_is_null(lists[i]))
            return cv_fail_at(err, place_of(api, lists[i]), "'parameters' must be a list");
        CV_EACH_ITEM (item, lists[i]) {
            yyjson_val *source = cv_refs_follow(&api->openapi->refs, item);
            cv_api_field field;
            if (yyjson_equals_str(yyjson_obj_get(source, "in"), "body"))
                swagger->body = source;
            else if (!read_parameter(api, source, &field, err))
                return false;
            else if (!is_ignored(api, &field))
                cv_api_fields_put(field.in == CV_API_BODY ? &swagger->form : &operation->parameters,
                                  field);
        }
    }
    cv_api_match_path(api->arena, operation);
    return true;
}

/* Keeps the list in the order of preference. The caller has made room. */
static cv_api_content *add_content(cv_api_contents *contents, const char *type,
                                   const cv_api_schema *schema) {
    bool is_structured = schema->type == CV_API_OBJECT || schema->type == CV_API_ARRAY;
    if (strchr(type, '*'))
        type =
            is_structured || strstr(type, "json") ? "application/json" : "application/octet-stream";
    cv_api_content content = {type, cv_api_media_of(cv_str_of(type)), schema, schema->fields};
    cv_api_content *at = contents->at + contents->count++;
    for (; at > contents->at && at[-1].media > content.media; at--)
        at[0] = at[-1];
    *at = content;
    return at;
}

static bool read_encodings(cv_api *api, yyjson_val *encodings, cv_api_content *content,
                           cv_err *err) {
    if (!encodings || !content->fields.count)
        return true;
    size_t size = content->fields.count * sizeof(cv_api_field);
    content->fields.at = memcpy(cv_arena_alloc(api->arena, size), content->fields.at, size);
    CV_EACH_KEY (key, encodings) {
        cv_api_field *field = cv_api_field_named(content->fields, CV_API_BODY, cv_json_str(key));
        const char *type = cv_member_text(key + 1, "contentType");
        if (field && !read_style(api, key + 1, field, err))
            return false;
        if (field && type && !strpbrk(type, "*,"))
            field->content_type = type;
    }
    return true;
}

static bool read_contents(cv_api *api, yyjson_val *holder, cv_api_contents *out, cv_err *err) {
    yyjson_val *types = member(api, holder, "content");
    *out = (cv_api_contents){CV_ARENA_ARRAY(api->arena, cv_api_content, yyjson_obj_size(types)), 0};
    CV_EACH_KEY (key, types) {
        yyjson_val *media = cv_refs_follow(&api->openapi->refs, key + 1);
        cv_api_content *content = add_content(
            out, yyjson_get_str(key), cv_openapi_schema(api, yyjson_obj_get(media, "schema")));
        if (!read_encodings(api, member(api, media, "encoding"), content, err))
            return false;
    }
    return true;
}

/* key is "consumes" or "produces". */
static yyjson_val *swagger_types(const cv_api *api, const cv_api_operation *operation,
                                 const char *key) {
    yyjson_val *own = yyjson_obj_get(operation->source, key);
    return own ? own : yyjson_obj_get(api->openapi->root, key);
}

static cv_api_contents swagger_contents(cv_api *api, yyjson_val *types, yyjson_val *holder) {
    const cv_api_schema *schema = cv_openapi_schema(api, yyjson_obj_get(holder, "schema"));
    cv_api_contents contents = {
        CV_ARENA_ARRAY(api->arena, cv_api_content, yyjson_arr_size(types) + 1)};
    CV_EACH_ITEM (type, types)
        if (yyjson_is_str(type))
            add_content(&contents, yyjson_get_str(type), schema);
    if (!contents.count)
        add_content(&contents, "application/json", schema);
    return contents;
}

static void read_swagger_form(cv_api *api, cv_api_operation *operation, cv_api_fields form) {
    cv_api_schema *schema = CV_ARENA_NEW(api->arena, cv_api_schema);
    *schema = (cv_api_schema){CV_API_OBJECT, .fields = form};
    bool urlencoded = false, multipart = false;
    CV_EACH_ITEM (type, swagger_types(api, operation, "consumes")) {
        urlencoded |= cv_api_media_of(cv_json_str(type)) == CV_MEDIA_FORM;
        multipart |= cv_api_media_of(cv_json_str(type)) == CV_MEDIA_MULTIPART;
    }
    for (size_t i = 0; i < form.count; i++) {
        operation->needs_body |= form.at[i].required;
        multipart |= form.at[i].schema->type == CV_API_FILE;
    }
    operation->bodies = (cv_api_contents){CV_ARENA_ARRAY(api->arena, cv_api_content, 2)};
    if (urlencoded || !multipart)
        add_content(&operation->bodies, "application/x-www-form-urlencoded", schema);
    if (multipart)
        add_content(&operation->bodies, "multipart/form-data", schema);
}

static bool read_body(cv_api *api, cv_api_operation *operation, const swagger_body *swagger,
                      cv_err *err) {
    yyjson_val *body =
        swagger->body ? swagger->body : member(api, operation->source, "requestBody");
    operation->needs_body = cv_member_is_true(body, "required");
    if (swagger->body)
        operation->bodies = swagger_contents(api, swagger_types(api, operation, "consumes"), body);
    else if (swagger->form.count)
        read_swagger_form(api, operation, swagger->form);
    else
        return read_contents(api, body, &operation->bodies, err);
    return true;
}

static bool read_responses(cv_api *api, cv_api_operation *operation, cv_err *err) {
    yyjson_val *responses = member(api, operation->source, "responses");
    operation->responses = CV_ARENA_ARRAY(api->arena, cv_api_response, yyjson_obj_size(responses));
    operation->response_count = 0;
    CV_EACH_KEY (status, responses) {
        if (cv_str_starts(cv_json_str(status), "x-"))
            continue;
        yyjson_val *source = cv_refs_follow(&api->openapi->refs, status + 1);
        yyjson_val *headers = member(api, source, "headers");
        cv_api_response *response = &operation->responses[operation->response_count++];
        response->status = yyjson_get_str(status);
        response->headers.at = CV_ARENA_ARRAY(api->arena, const char *, yyjson_obj_size(headers));
        CV_EACH_KEY (name, headers)
            response->headers.at[response->headers.count++] = yyjson_get_str(name);
        if (yyjson_obj_get(source, "schema"))
            response->contents =
                swagger_contents(api, swagger_types(api, operation, "produces"), source);
        else if (!read_contents(api, source, &response->contents, err))
            return false;
    }
    return true;
}

bool cv_openapi_read(cv_api *api, cv_api_operation *operation, cv_err *err) {
    if (operation->path[0] != '/') /* or it might read as a URL of its own */
        return cv_fail_at(err, place_of(api, operation->path_item),
                          "the path %s must start with '/'", operation->path);
    operation->server = cv_openapi_server(api, operation->source);
    if (!operation->server)
        operation->server = cv_openapi_server(api, operation->path_item);
    swagger_body swagger = {0};
    return read_parameters(api, operation, &swagger, err) &&
           read_body(api, operation, &swagger, err) && read_responses(api, operation, err);
}
