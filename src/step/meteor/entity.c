/* A script's maps as an entity and its edges: fields in a fixed order, and empty ones left out. */
#include "step/meteor/meteor.h"

enum { URN, SOURCE = 4, PROPERTIES, CREATE_TIME, UPDATE_TIME, ENTITY_KEYS };
enum { SOURCE_URN, TARGET_URN, EDGE_TYPE, EDGE_PROPERTIES, EDGE_SOURCE, EDGE_KEYS };

#define KEY(name)                                                                                  \
    { name, sizeof(name) - 1 }
static const cv_str entity_keys[] = {KEY("urn"),         KEY("type"),       KEY("name"),
                                     KEY("description"), KEY("source"),     KEY("properties"),
                                     KEY("create_time"), KEY("update_time")};
static const cv_str edge_keys[] = {KEY("source_urn"), KEY("target_urn"), KEY("type"),
                                   KEY("properties"), KEY("source")};

static size_t index_of(cv_str key, const cv_str *keys, size_t count) {
    size_t index = 0;
    while (index < count && !cv_str_eq(key, keys[index]))
        index++;
    return index;
}

static bool is_empty(cv_tengo_value value) {
    return value.kind == CV_TENGO_UNDEFINED ||
           (value.kind == CV_TENGO_STRING && !cv_tengo_len(value));
}

/* The keys here need no escapes. */
static void write_key(cv_str key, cv_buf *out) {
    cv_buf_add(out, out->ptr[out->len - 1] == '{' ? CV_STR("\"") : CV_STR(",\""));
    cv_buf_add(out, key);
    cv_buf_add(out, CV_STR("\":"));
}

static bool write_text(cv_tengo *vm, cv_str key, cv_tengo_value value, cv_buf *out, cv_err *err) {
    if (is_empty(value))
        return true;
    if (cv_tengo_is_array(value) || cv_tengo_is_map(value))
        return cv_fail(err, "%s: expected text, found %s", key.ptr, cv_tengo_type_name(value));
    if (value.kind < CV_TENGO_NATIVE || value.kind == CV_TENGO_DIGITS)
        value = cv_tengo_to_string(vm, value);
    write_key(key, out);
    return cv_tengo_to_json(vm, value, false, out, err) || cv_wrap(err, "%s", key.ptr);
}

static bool check_properties(cv_tengo_value value, cv_err *err) {
    return value.kind == CV_TENGO_UNDEFINED || cv_tengo_is_map(value) ||
           cv_fail(err, "properties: expected a map, found %s", cv_tengo_type_name(value));
}

static bool write_properties(cv_tengo *vm, cv_tengo_value properties, cv_buf *out, cv_err *err) {
    if (!cv_tengo_len(properties))
        return true;
    write_key(CV_STR("properties"), out);
    return cv_tengo_to_json(vm, properties, true, out, err) || cv_wrap(err, "properties");
}

/* Sorts a map's members into values by key. Returns the first other key; its ptr is NULL if none.
 */
static cv_str take_apart(cv_tengo_value map, const cv_str *keys, size_t count,
                         cv_tengo_value *values) {
    cv_str key, other = {0};
    cv_tengo_value value;
    for (size_t cursor = 0; cv_tengo_next(map, &cursor, &key, &value);) {
        size_t index = index_of(key, keys, count);
        if (index < count)
            values[index] = value;
        else if (!other.ptr)
            other = key;
    }
    return other;
}

static cv_tengo_value with_extras(cv_tengo *vm, cv_tengo_value properties, cv_tengo_value entity) {
    cv_tengo_value all = cv_tengo_map(vm, cv_tengo_len(properties) + cv_tengo_len(entity)), value;
    cv_str key;
    for (size_t cursor = 0; cv_tengo_next(properties, &cursor, &key, &value);)
        cv_tengo_put(vm, all, key, value);
    for (size_t cursor = 0; cv_tengo_next(entity, &cursor, &key, &value);)
        if (index_of(key, entity_keys, CREATE_TIME) == CREATE_TIME)
            cv_tengo_put(vm, all, key, value);
    return all;
}

static bool expect_map(cv_tengo_value value, cv_err *err) {
    return cv_tengo_is_map(value) ||
           cv_fail(err, "expected a map, found %s", cv_tengo_type_name(value));
}

bool cv_meteor_write_entity(cv_tengo *vm, cv_tengo_value entity, cv_meteor_extras extras,
                            cv_buf *out, cv_err *err) {
    cv_tengo_value values[ENTITY_KEYS] = {0};
    size_t count = extras == CV_EXTRAS_FAIL ? ENTITY_KEYS : CREATE_TIME;
    cv_str other = take_apart(entity, entity_keys, count, values);
    if (!expect_map(entity, err) || !check_properties(values[PROPERTIES], err))
        return false;
    if (other.ptr && extras == CV_EXTRAS_FAIL)
        return cv_fail(err, "unknown key '%.*s'; put it under 'properties'", CV_FMT(other));
    if (other.ptr)
        values[PROPERTIES] = with_extras(vm, values[PROPERTIES], entity);
    write_key(CV_STR("entity"), out);
    cv_buf_addc(out, '{');
    for (size_t i = 0; i < count; i++)
        if (!(i == PROPERTIES ? write_properties(vm, values[i], out, err)
                              : write_text(vm, entity_keys[i], values[i], out, err)))
            return false;
    cv_buf_addc(out, '}');
    return true;
}

static bool write_edge(cv_tengo *vm, cv_tengo_value entity, cv_tengo_value edge, cv_buf *out,
                       cv_err *err) {
    cv_tengo_value values[EDGE_KEYS] = {0};
    cv_str other = take_apart(edge, edge_keys, EDGE_KEYS, values);
    if (!expect_map(edge, err) || !check_properties(values[EDGE_PROPERTIES], err))
        return false;
    if (other.ptr)
        return cv_fail(err, "unknown key '%.*s'; put it under 'properties'", CV_FMT(other));
    if (is_empty(values[SOURCE_URN]))
        values[SOURCE_URN] = cv_tengo_get(vm, entity, entity_keys[URN]);
    if (is_empty(values[EDGE_SOURCE]))
        values[EDGE_SOURCE] = cv_tengo_get(vm, entity, entity_keys[SOURCE]);
    cv_buf_addc(out, '{');
    for (size_t i = 0; i < EDGE_KEYS; i++) {
        if ((i == TARGET_URN || i == EDGE_TYPE) && is_empty(values[i]))
            return cv_fail(err, "'%s' is missing", edge_keys[i].ptr);
        if (!(i == EDGE_PROPERTIES ? write_properties(vm, values[i], out, err)
                                   : write_text(vm, edge_keys[i], values[i], out, err)))
            return false;
    }
    cv_buf_addc(out, '}');
    return true;
}

bool cv_meteor_write_edges(cv_tengo *vm, cv_tengo_value entity, const cv_tengo_value *edges,
                           size_t count, cv_buf *out, cv_err *err) {
    if (!count)
        return true;
    size_t start = out->len;
    write_key(CV_STR("edges"), out);
    for (size_t i = 0; i < count; i++) {
        cv_buf_addc(out, i ? ',' : '[');
        if (!write_edge(vm, entity, edges[i], out, err))
            return cv_wrap(err, "edge %zu", i + 1);
        if (out->len - start > CV_RECORD_MAX_BYTES)
            return cv_fail(err, "the edges pass the limit of %zu MiB",
                           CV_RECORD_MAX_BYTES / CV_MIB);
    }
    cv_buf_addc(out, ']');
    return true;
}

bool cv_meteor_entity_of(yyjson_val *record, yyjson_val **entity, cv_err *err) {
    *entity = yyjson_obj_get(record, "entity");
    return yyjson_is_obj(*entity) || cv_fail(err, "the item has no 'entity' that is an object");
}
