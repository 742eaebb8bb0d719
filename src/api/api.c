#include "api/reader.h"

#include <ctype.h>
#include <strings.h>

const char *const cv_api_type_names[] = {"any",   "string", "integer", "number", "boolean",
                                         "array", "object", "file",    NULL};
const char *const cv_api_place_names[] = {"path", "query", "header", "cookie", "body", NULL};
const char *const cv_api_style_names[] = {
    "plain",         "form",         "simple",     "label", "matrix", "spaceDelimited",
    "pipeDelimited", "tabDelimited", "deepObject", "json",  NULL};
const char *const cv_api_media_names[] = {"json", "form",   "multipart", "xml",
                                          "text", "binary", NULL};
const char *const cv_api_methods[] = {"GET",    "HEAD",    "POST",  "PUT", "PATCH",
                                      "DELETE", "OPTIONS", "TRACE", NULL};
const cv_api_schema cv_api_anything = {0};

static bool is_openapi(yyjson_val *root) {
    return yyjson_obj_get(root, "openapi") || yyjson_obj_get(root, "swagger");
}

static bool open_description(cv_decoder *d, const cv_node *node, cv_openapi *document,
                             cv_err *err) {
    if (node->kind == CV_MAP)
        return cv_refs_adopt(&document->refs, node, &document->root, err);
    cv_source path = {0};
    if (!cv_decode_scalar(d, node, 0, &path, err))
        return false;
    if (cv_str_has(path.text, "://"))
        return cv_fail_at(err, node->pos, "a description is not fetched; save %s as a file",
                          path.text.ptr);
    return cv_refs_open(&document->refs, path.text.ptr, &document->root, err) ||
           cv_fail_at(err, err->pos.file ? err->pos : node->pos, "%s", err->text);
}

static void release_table(void *table) {
    cv_table_drop(table);
}

cv_table *cv_api_table_new(cv_arena *arena) {
    cv_table *table = CV_ARENA_NEW(arena, cv_table);
    cv_arena_defer(arena, release_table, table);
    return table;
}

static void index_operations(cv_api *api) {
    api->places = cv_api_table_new(api->arena);
    for (size_t i = 0; i < api->operation_count; i++) {
        uint64_t name = cv_hash(cv_str_of(api->operations[i].name), 0);
        const uint64_t *earlier = cv_table_find(api->places, name);
        if (earlier)
            api->operations[*earlier].has_namesake = api->operations[i].has_namesake = true;
        else
            cv_table_put(api->places, name, i);
    }
}

bool cv_api_load(cv_decoder *d, const cv_node *node, cv_api **out, cv_err *err) {
    cv_openapi *document = cv_openapi_new(d->arena);
    if (!open_description(d, node, document, err))
        return false;
    cv_api *api = *out = CV_ARENA_NEW(d->arena, cv_api);
    api->arena = d->arena;
    api->http = cv_node_new(d->arena, CV_MAP, CV_STR(""), node->pos);
    api->openapi = is_openapi(document->root) ? document : NULL;
    if (api->openapi ? !cv_openapi_index(api, err)
                     : !cv_tree_decode(d, cv_refs_node(&document->refs, document->root), api, err))
        return false;
    index_operations(api);
    return true;
}

bool cv_api_of_pipeline(cv_decoder *d, const cv_node **pipeline, cv_api **out, cv_err *err) {
    const cv_node *node = cv_node_get(*pipeline, "api"), *http = cv_node_get(*pipeline, "http");
    *out = NULL;
    if (!node || node->kind == CV_NULL)
        return true;
    if (!cv_api_load(d, node, out, err))
        return cv_wrap(err, "api");
    (*out)->is_redirected = cv_node_text(cv_node_get(http, "base_url"));
    cv_node *copy = cv_node_new(d->arena, CV_MAP, CV_STR(""), (*pipeline)->pos);
    CV_EACH (entry, *pipeline)
        if (entry != node && entry != http)
            cv_node_add(copy, entry->key, cv_node_copy(d->arena, entry));
    cv_node_add(copy, "http", cv_api_layer_settings(d->arena, (*out)->http, http));
    *pipeline = copy;
    return true;
}

bool cv_api_read(cv_api *api, cv_api_operation *operation, cv_err *err) {
    if (!operation->is_read && !cv_openapi_read(api, operation, err))
        return cv_wrap(err, "%s", operation->name);
    operation->is_read = true;
    return true;
}

static bool answers_to(const cv_api_operation *operation, cv_str name) {
    return cv_str_is(name, operation->name) ||
           (cv_str_is_nocase(cv_str_cut(&name, ' '), operation->method) &&
            cv_str_is(name, operation->path));
}

static bool search(cv_api *api, const cv_source *name, cv_api_operation **out, cv_err *err) {
    cv_api_operation *found = NULL;
    if (!api->operation_count)
        return cv_fail_at(err, name->start, "the API has no operations");
    for (cv_api_operation *at = api->operations; at < api->operations + api->operation_count;
         at++) {
        if (!answers_to(at, name->text))
            continue;
        if (found)
            return cv_fail_at(err, name->start,
                              "two operations are called '%s'; write '%s %s' or '%s %s'",
                              name->text.ptr, found->method, found->path, at->method, at->path);
        found = at;
    }
    if (!found)
        return cv_fail_unknown(err, name->start, "operation", name->text.ptr,
                               &api->operations->name, api->operation_count,
                               sizeof *api->operations);
    *out = found;
    return true;
}

bool cv_api_find(cv_api *api, const cv_source *name, cv_api_operation **out, cv_err *err) {
    const uint64_t *place = cv_table_find(api->places, cv_hash(name->text, 0));
    if (place && !api->operations[*place].has_namesake)
        *out = &api->operations[*place];
    else if (!search(api, name, out, err))
        return false;
    return cv_api_read(api, *out, err);
}

static const cv_node *entry_named(const cv_node *map, const char *key) {
    CV_EACH (entry, map)
        if (entry->key && strcasecmp(entry->key, key) == 0)
            return entry;
    return NULL;
}

cv_node *cv_api_layer_settings(cv_arena *arena, const cv_node *under, const cv_node *over) {
    if (over && over->kind != CV_MAP && over->kind != CV_NULL)
        return cv_node_copy(arena, over);
    const cv_node *top = over ? over : under;
    cv_node *map = cv_node_new(arena, CV_MAP, CV_STR(""), top ? top->pos : (cv_pos){0});
    CV_EACH (entry, under)
        if (entry->key && !entry_named(over, entry->key))
            cv_node_add(map, entry->key, cv_node_copy(arena, entry));
    CV_EACH (entry, over) {
        bool merges = entry->kind == CV_MAP && strcmp(entry->key, "auth") != 0;
        cv_node *value = merges
                             ? cv_api_layer_settings(arena, entry_named(under, entry->key), entry)
                             : cv_node_copy(arena, entry);
        cv_node_add(map, entry->key, value)->key_pos = entry->key_pos;
    }
    return map;
}

uint64_t cv_api_field_key(cv_api_place in, cv_str name) {
    if (in != CV_API_HEADER)
        return cv_hash(name, in);
    CV_AUTO(cv_buf) lower = {0};
    for (size_t i = 0; i < name.len; i++)
        cv_buf_addc(&lower, (char)tolower((unsigned char)name.ptr[i]));
    return cv_hash(cv_buf_str(&lower), in);
}

static cv_table *index_for(cv_arena *arena, size_t count) {
    enum { MOST_SEARCHED = 16 };
    return count > MOST_SEARCHED ? cv_api_table_new(arena) : NULL;
}

static void index_field(cv_api_fields *fields, size_t place) {
    const cv_api_field *field = &fields->at[place];
    if (fields->places)
        cv_table_put(fields->places, cv_api_field_key(field->in, cv_str_of(field->name)), place);
}

cv_api_fields cv_api_fields_new(cv_arena *arena, size_t most) {
    return (cv_api_fields){CV_ARENA_ARRAY(arena, cv_api_field, most), 0, index_for(arena, most)};
}

void cv_api_fields_index(cv_arena *arena, cv_api_fields *fields) {
    fields->places = index_for(arena, fields->count);
    for (size_t i = 0; i < fields->count; i++)
        index_field(fields, i);
}

cv_api_field *cv_api_field_named(cv_api_fields fields, cv_api_place in, cv_str name) {
    if (fields.places) {
        const uint64_t *place = cv_table_find(fields.places, cv_api_field_key(in, name));
        return place ? &fields.at[*place] : NULL;
    }
    const char *initial = name.len ? name.ptr : "";
    for (size_t i = 0; i < fields.count; i++)
        if (fields.at[i].in == in &&
            (in == CV_API_HEADER
                 ? cv_str_is_nocase(name, fields.at[i].name)
                 : fields.at[i].name[0] == *initial && cv_str_is(name, fields.at[i].name)))
            return &fields.at[i];
    return NULL;
}

cv_api_field cv_api_field_new(const char *name, cv_api_place in) {
    static const cv_api_style usual[] = {CV_STYLE_SIMPLE, CV_STYLE_FORM, CV_STYLE_SIMPLE,
                                         CV_STYLE_FORM, CV_STYLE_PLAIN};
    return (cv_api_field){name,
                          &cv_api_anything,
                          in,
                          usual[in],
                          .required = in == CV_API_PATH,
                          .explode = usual[in] != CV_STYLE_SIMPLE};
}

void cv_api_fields_put(cv_api_fields *fields, cv_api_field field) {
    cv_api_field *earlier = cv_api_field_named(*fields, field.in, cv_str_of(field.name));
    size_t place = earlier ? (size_t)(earlier - fields->at) : fields->count++;
    fields->at[place] = field;
    index_field(fields, place);
}

bool cv_api_next_placeholder(cv_str *path, cv_str *text, cv_str *name) {
    *text = *path;
    if (!cv_str_has(cv_str_from(*path, cv_str_find(*path, CV_STR("{"))), "}"))
        return false;
    *text = cv_str_cut(path, '{');
    *name = cv_str_cut(path, '}');
    return true;
}

void cv_api_match_path(cv_arena *arena, cv_api_operation *operation) {
    cv_api_fields declared = operation->parameters;
    size_t most = declared.count;
    cv_str rest = cv_str_of(operation->path), text, name;
    while (cv_api_next_placeholder(&rest, &text, &name))
        most++;
    cv_api_fields all = cv_api_fields_new(arena, most);
    for (rest = cv_str_of(operation->path); cv_api_next_placeholder(&rest, &text, &name);) {
        const cv_api_field *known = cv_api_field_named(declared, CV_API_PATH, name);
        cv_api_field field =
            known ? *known : cv_api_field_new(cv_arena_str(arena, name), CV_API_PATH);
        field.required = true;
        cv_api_fields_put(&all, field);
    }
    for (size_t i = 0; i < declared.count; i++)
        if (declared.at[i].in != CV_API_PATH)
            cv_api_fields_put(&all, declared.at[i]);
    operation->parameters = all;
}

const cv_api_response *cv_api_success(const cv_api_operation *operation) {
    const cv_api_response *best = NULL;
    for (size_t i = 0; i < operation->response_count; i++) {
        const cv_api_response *response = &operation->responses[i];
        /* Digits sort before "2XX", and that before "default". */
        if ((response->status[0] == '2' || strcmp(response->status, "default") == 0) &&
            (!best || strcmp(response->status, best->status) < 0))
            best = response;
    }
    return best;
}

cv_api_media cv_api_media_of(cv_str content_type) {
    cv_str type = cv_str_trim(cv_str_cut(&content_type, ';'));
    if (cv_str_ends(type, "/json") || cv_str_ends(type, "+json"))
        return CV_MEDIA_JSON;
    if (cv_str_ends(type, "/xml") || cv_str_ends(type, "+xml"))
        return CV_MEDIA_XML;
    return cv_str_is_nocase(type, "application/x-www-form-urlencoded") ? CV_MEDIA_FORM
           : cv_str_starts_nocase(type, "multipart/")                  ? CV_MEDIA_MULTIPART
           : cv_str_starts_nocase(type, "text/")                       ? CV_MEDIA_TEXT
                                                                       : CV_MEDIA_BINARY;
}

yyjson_val *cv_api_preset(const cv_api_field *field) {
    yyjson_val *preset = field->schema->preset;
    return yyjson_is_null(preset) || yyjson_equals_str(preset, "") ? NULL : preset;
}

size_t cv_api_word_index(const char *const *names, cv_str word) {
    for (size_t i = 0; names[i]; i++)
        if (cv_str_is_nocase(word, names[i]))
            return i;
    return CV_NOT_FOUND;
}

cv_node *cv_api_put_literal(cv_arena *arena, cv_node *parent, const char *key, const char *text) {
    CV_AUTO(cv_buf) escaped = {0};
    cv_escape_references(cv_str_of(text), &escaped);
    return cv_node_put(arena, parent, key, CV_TEXT, cv_buf_cstr(&escaped));
}
