/* The entity_graph step: an entity becomes a node, and each of its edges a relation. */
#include "step/meteor/meteor.h"

static const cv_field fields[] = {{0}};

static void release(void *id) {
    cv_buf_drop(id);
}

/* The step's only state is room for a relation's id. */
static bool compile(cv_decoder *d, const cv_node *node, void **step, cv_err *err) {
    *step = CV_ARENA_NEW(d->arena, cv_buf);
    cv_arena_defer(d->arena, release, *step);
    return cv_decode(d, node, fields, NULL, err);
}

static cv_str text_at(yyjson_val *object, const char *key) {
    return cv_json_str(yyjson_obj_get(object, key));
}

static void write_text(cv_buf *out, const char *key, cv_str text) {
    cv_json_write_key(out, cv_str_of(key));
    cv_json_write_string(out, text);
}

static cv_buf *begin_element(cv_emitter *emitter, const char *type) {
    cv_buf *out = cv_emit_begin(emitter);
    cv_buf_adds(out, "{\"operation\":\"update\",\"element\":{");
    write_text(out, "type", cv_str_of(type));
    return out;
}

static void write_labels(yyjson_val *object, cv_buf *out) {
    cv_buf_adds(out, ",\"labels\":[");
    if (text_at(object, "type").len)
        cv_json_write_string(out, text_at(object, "type"));
    cv_buf_addc(out, ']');
}

/* Its properties, and those of the fields that it has. A property of the same name is kept as
 * "properties.NAME". */
static void end_element(yyjson_val *object, const char *const *names, cv_buf *out,
                        cv_emitter *emitter) {
    cv_buf_adds(out, ",\"properties\":{");
    for (const char *const *name = names; *name; name++)
        if (text_at(object, *name).len)
            write_text(out, *name, text_at(object, *name));
    yyjson_obj_iter keys = yyjson_obj_iter_with(yyjson_obj_get(object, "properties"));
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&keys));) {
        const char *const *name = names;
        while (*name && !cv_str_is(cv_json_str(key), *name))
            name++;
        if (*name && text_at(object, *name).len)
            cv_buf_printf(out, ",\"properties.%s\":", *name);
        else
            cv_json_write_key(out, cv_json_str(key));
        cv_json_write(out, yyjson_obj_iter_get_val(key));
    }
    cv_buf_adds(out, "}}}");
    cv_emit_end(emitter);
}

/* A '|' or '\' in a part is escaped, so that two edges cannot share an id. */
static void add_id_part(cv_str part, cv_buf *id) {
    cv_buf_adds(id, id->len ? "|" : "");
    for (size_t i = 0; i < part.len; i++) {
        if (part.ptr[i] == '|' || part.ptr[i] == '\\')
            cv_buf_addc(id, '\\');
        cv_buf_addc(id, part.ptr[i]);
    }
}

static bool emit_relation(yyjson_val *edge, cv_buf *id, cv_emitter *emitter, cv_err *err) {
    static const char *const parts[] = {"source_urn", "type", "target_urn"};
    id->len = 0;
    for (size_t i = 0; i < CV_COUNT(parts); i++) {
        if (!text_at(edge, parts[i]).len)
            return cv_fail(err, "an edge has no '%s'", parts[i]);
        add_id_part(text_at(edge, parts[i]), id);
    }
    cv_buf *out = begin_element(emitter, "relation");
    write_text(out, "id", cv_buf_str(id));
    write_labels(edge, out);
    write_text(out, "from", text_at(edge, "source_urn"));
    write_text(out, "to", text_at(edge, "target_urn"));
    end_element(edge, (const char *const[]){"source", NULL}, out, emitter);
    return true;
}

static bool apply(void *step, const cv_scope *scope, cv_emitter *emitter, cv_err *err) {
    static const char *const names[] = {"name",        "description", "source",
                                        "create_time", "update_time", NULL};
    yyjson_val *entity = NULL;
    if (!cv_meteor_entity_of(scope->item, &entity, err))
        return false;
    if (!text_at(entity, "urn").len)
        return cv_fail(err, "an entity needs a 'urn' to be a node");
    cv_buf *out = begin_element(emitter, "node");
    write_text(out, "id", text_at(entity, "urn"));
    write_labels(entity, out);
    end_element(entity, names, out, emitter);
    yyjson_arr_iter edges = yyjson_arr_iter_with(yyjson_obj_get(scope->item, "edges"));
    for (yyjson_val *edge; (edge = yyjson_arr_iter_next(&edges));)
        if (!emit_relation(edge, step, emitter, err))
            return false;
    return true;
}

const cv_step_type cv_entity_graph_step = {
    .name = "entity_graph",
    .doc = "Makes a node of each entity and a relation of each edge; it has no settings",
    .fields = fields,
    .emits = CV_EMITS_GRAPH,
    .compile = compile,
    .apply = apply,
};
