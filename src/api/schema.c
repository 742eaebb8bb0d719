/* What a mapping needs of a JSON Schema: types, members, and how XML spells them.
 * Schemas form long chains and cycles, so each is made once, from a queue. */
#include "api/reader.h"

enum { MOST_NESTED_PARTS = 64 }; /* of allOf, oneOf and anyOf inside each other */

typedef struct {
    cv_api_schema *schema;
    yyjson_val *value;
} unfilled;

typedef struct {
    cv_api *api;
    CV_VEC(unfilled) queue;
    /* Of the schema in hand. */
    CV_VEC(cv_api_field) fields;
    cv_table names, parts, required, read_only;
    unsigned types; /* a set of 1 << cv_api_type */
} builder;

static const cv_api_schema *schema_of(builder *b, yyjson_val *written) {
    cv_openapi *document = b->api->openapi;
    if (!yyjson_is_obj(written))
        return &cv_api_anything;
    yyjson_val *value =
        yyjson_obj_size(written) == 1 ? cv_refs_follow(&document->refs, written) : written;
    const uint64_t *known = cv_table_find(&document->schemas, cv_address_key(value));
    if (known)
        return (const cv_api_schema *)(uintptr_t)*known; // NOLINT(performance-no-int-to-ptr)
    cv_api_schema *schema = CV_ARENA_NEW(b->api->arena, cv_api_schema);
    const char *reference = cv_member_text(written, "$ref");
    if (reference && strstr(reference, "#/"))
        schema->xml.root_name = strrchr(reference, '/') + 1;
    cv_table_put(&document->schemas, cv_address_key(value), (uintptr_t)schema);
    CV_PUSH(b->queue, (unfilled){schema, value});
    return schema;
}

static void note_type(builder *b, cv_api_schema *schema, yyjson_val *name, bool is_binary) {
    size_t type = cv_api_word_index(cv_api_type_names, cv_json_str(name));
    schema->nullable |= yyjson_equals_str(name, "null");
    if (is_binary && (!name || type == CV_API_STRING))
        type = CV_API_FILE;
    if (type != CV_NOT_FOUND)
        b->types |= 1U << type;
}

static void note_types(builder *b, cv_api_schema *schema, yyjson_val *part) {
    yyjson_val *type = yyjson_obj_get(part, "type");
    bool is_binary = yyjson_equals_str(yyjson_obj_get(part, "format"), "binary") ||
                     (!type && yyjson_obj_get(part, "contentMediaType"));
    note_type(b, schema, type, is_binary);
    CV_EACH_ITEM (name, type)
        note_type(b, schema, name, is_binary);
    schema->nullable |=
        cv_member_is_true(part, "nullable") || cv_member_is_true(part, "x-nullable");
}

static void note_details(builder *b, cv_api_schema *schema, yyjson_val *part) {
    yyjson_val *xml = yyjson_obj_get(part, "xml"), *choices = yyjson_obj_get(part, "enum");
    if (!schema->items && yyjson_obj_get(part, "items"))
        schema->items = schema_of(b, yyjson_obj_get(part, "items"));
    if (!schema->preset)
        schema->preset = yyjson_arr_size(choices) == 1 ? yyjson_arr_get_first(choices)
                                                       : yyjson_obj_get(part, "default");
    if (!schema->minimum)
        schema->minimum = yyjson_obj_get(part, "minimum");
    if (!schema->maximum)
        schema->maximum = yyjson_obj_get(part, "maximum");
    if (!xml || schema->xml.name)
        return;
    schema->xml.name = cv_member_text(xml, "name");
    schema->xml.prefix = cv_member_text(xml, "prefix");
    schema->xml.space = cv_member_text(xml, "namespace");
    schema->xml.attribute = cv_member_is_true(xml, "attribute");
    schema->xml.wrapped = cv_member_is_true(xml, "wrapped");
}

static void add_properties(builder *b, yyjson_val *part, bool is_choice) {
    const cv_refs *refs = &b->api->openapi->refs;
    CV_EACH_KEY (key, cv_refs_follow(refs, yyjson_obj_get(part, "properties"))) {
        uint64_t name = cv_hash(cv_json_str(key), 0);
        const cv_api_schema *schema = schema_of(b, key + 1);
        const uint64_t *earlier = cv_table_find(&b->names, name);
        if (cv_member_is_true(key + 1, "readOnly") ||
            cv_member_is_true(cv_refs_follow(refs, key + 1), "readOnly"))
            cv_table_put(&b->read_only, name, 0);
        if (!earlier) {
            cv_table_put(&b->names, name, b->fields.count);
            CV_PUSH(b->fields, cv_api_field_new(yyjson_get_str(key), CV_API_BODY));
            b->fields.at[b->fields.count - 1].schema = schema;
        } else if (is_choice && *earlier < b->fields.count &&
                   b->fields.at[*earlier].schema != schema) { /* either may be meant */
            b->fields.at[*earlier].schema = &cv_api_anything;
        }
    }
    CV_EACH_ITEM (name, is_choice ? NULL : yyjson_obj_get(part, "required"))
        cv_table_put(&b->required, cv_hash(cv_json_str(name), 0), 0);
}

/* A choice is a branch of oneOf or anyOf: it adds members, and requires none. */
static void add_part(builder *b, cv_api_schema *schema, yyjson_val *part, bool is_choice,
                     int depth) {
    if (!yyjson_is_obj(part) || depth > MOST_NESTED_PARTS ||
        (depth && !cv_table_put(&b->parts, cv_address_key(part), 0)))
        return;
    note_types(b, schema, part);
    note_details(b, schema, part);
    add_properties(b, part, is_choice);
    add_part(b, schema, cv_refs_target(&b->api->openapi->refs, part), is_choice, depth + 1);
    static const char *const lists[] = {"allOf", "oneOf", "anyOf"};
    for (size_t i = 0; i < CV_COUNT(lists); i++)
        CV_EACH_ITEM (item, yyjson_obj_get(part, lists[i]))
            add_part(b, schema, item, is_choice || i > 0, depth + 1);
}

static void fill(builder *b, unfilled next) {
    cv_api_schema *schema = next.schema;
    b->fields.count = b->types = 0;
    add_part(b, schema, next.value, false, 0);
    if (!b->types)
        b->types = b->fields.count ? 1U << CV_API_OBJECT : schema->items ? 1U << CV_API_ARRAY : 0;
    for (cv_api_type type = CV_API_STRING; type <= CV_API_FILE; type++)
        if (b->types == 1U << type)
            schema->type = type;
    schema->fields = (cv_api_fields){CV_ARENA_ARRAY(b->api->arena, cv_api_field, b->fields.count),
                                     b->fields.count};
    for (size_t i = 0; i < b->fields.count; i++) {
        uint64_t name = cv_hash(cv_str_of(b->fields.at[i].name), 0);
        schema->fields.at[i] = b->fields.at[i];
        schema->fields.at[i].required =
            cv_table_find(&b->required, name) && !cv_table_find(&b->read_only, name);
    }
    cv_table *tables[] = {&b->names, &b->parts, &b->required, &b->read_only};
    for (size_t i = 0; i < CV_COUNT(tables); i++) {
        cv_table_drop(tables[i]);
        *tables[i] = (cv_table){0};
    }
}

const cv_api_schema *cv_openapi_schema(cv_api *api, yyjson_val *value) {
    builder b = {api};
    const cv_api_schema *schema = schema_of(&b, value);
    while (b.queue.count)
        fill(&b, b.queue.at[--b.queue.count]);
    free(b.queue.at);
    free(b.fields.at);
    return schema;
}
