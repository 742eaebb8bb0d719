#include "store/sql/graph.h"

#include "store/sql/evolve.h"

static const char *const key[] = {"id"};

static const struct {
    const char *name;
    cv_kinds kinds;
    bool relations_only;
} element_fields[] = {
    {"type", CV_KIND_TEXT},       {"id", CV_KIND_TEXT},       {"labels", CV_KIND_NESTED},
    {"from", CV_KIND_TEXT, true}, {"to", CV_KIND_TEXT, true}, {"properties", CV_KIND_NESTED},
};

void cv_graph_tables_init(cv_graph_tables *graph, cv_db *db) {
    for (size_t i = 0; i < CV_GRAPH_TABLES; i++)
        graph->tables[i] =
            (cv_loader){{db, i == CV_GRAPH_NODES ? "nodes" : "relations", {(const char **)key, 1}},
                        .graph = true};
}

bool cv_graph_tables_begin(cv_graph_tables *graph, bool shared, cv_err *err) {
    for (size_t i = 0; i < CV_GRAPH_TABLES; i++) {
        cv_loader *table = &graph->tables[i];
        CV_AUTO(cv_columns) wanted = {0};
        for (size_t f = 0; f < CV_COUNT(element_fields); f++)
            if (i == CV_GRAPH_RELATIONS || !element_fields[f].relations_only)
                cv_row_want(&wanted, cv_str_of(element_fields[f].name), element_fields[f].kinds);
        table->shared = shared;
        if (!table->layout.evolved && !cv_evolve(&table->layout, &wanted, err))
            return false;
    }
    return true;
}

bool cv_graph_tables_settle(cv_graph_tables *graph, cv_err *err) {
    return cv_loader_settle(&graph->tables[CV_GRAPH_NODES], err) &&
           cv_loader_settle(&graph->tables[CV_GRAPH_RELATIONS], err);
}

/* A delete does not say whether it means a node or a relation, so its labels tell them apart. */
static bool delete_from(cv_loader *table, yyjson_val *change, cv_err *err) {
    cv_db *db = table->layout.db;
    yyjson_val *labels = yyjson_obj_get(change, "labels");
    CV_AUTO(cv_buf) sql = {0};
    CV_AUTO(cv_buf) id = {0};
    CV_AUTO(cv_buf) label_list = {0};
    cv_buf_add(&id, cv_json_str(yyjson_obj_get(change, "id")));
    cv_buf_printf(&sql, "DELETE FROM %s WHERE id = $1", table->layout.table);
    if (yyjson_arr_size(labels)) {
        const char *elements = db->driver->json_elements;
        cv_json_write(&label_list, labels);
        cv_buf_printf(&sql,
                      " AND (CAST(labels AS text) = '[]' OR EXISTS (SELECT 1 FROM %s(labels) "
                      "a, %s($2) b WHERE a.value = b.value))",
                      elements, elements);
    }
    const char *params[] = {cv_buf_cstr(&id), label_list.len ? cv_buf_cstr(&label_list) : NULL,
                            NULL};
    return db->driver->query(db, cv_buf_cstr(&sql), params, NULL, err) &&
           (!table->shared || db->driver->commit(db, err));
}

static bool delete_element(cv_graph_tables *graph, yyjson_val *change, cv_err *err) {
    cv_db *db = graph->tables[CV_GRAPH_NODES].layout.db;
    return cv_graph_tables_settle(graph, err) &&
           (!db->loading || cv_loader_settle(db->loading, err)) &&
           delete_from(&graph->tables[CV_GRAPH_NODES], change, err) &&
           delete_from(&graph->tables[CV_GRAPH_RELATIONS], change, err);
}

static bool write_change(cv_graph_tables *graph, const cv_lane *lane, cv_str json, cv_err *err) {
    if (!cv_json_parse(&graph->json, json, err))
        return false;
    yyjson_val *change = graph->json.root;
    cv_str type = cv_json_str(yyjson_obj_get(yyjson_obj_get(change, "element"), "type"));
    cv_str id = cv_json_str(yyjson_obj_get(change, "id"));
    if (cv_str_is(cv_json_str(yyjson_obj_get(change, "operation")), "delete") && id.len &&
        !memchr(id.ptr, '\0', id.len))
        return delete_element(graph, change, err);
    if (cv_str_is(type, "node") || cv_str_is(type, "relation")) {
        size_t table = cv_str_is(type, "node") ? CV_GRAPH_NODES : CV_GRAPH_RELATIONS;
        cv_loader_add(&graph->tables[table], lane, json);
        return true;
    }
    const cv_store_env *env = graph->tables[CV_GRAPH_NODES].layout.db->env;
    cv_err why = {.text = "it is no node, no relation, and no delete with a usable id"};
    env->reject(env->engine, lane, json, &why);
    return true;
}

bool cv_graph_tables_write(cv_graph_tables *graph, const cv_lane *lane, const cv_batch *batch,
                           cv_err *err) {
    CV_AUTO(cv_buf) scratch = {0};
    for (size_t i = 0; i < batch->records.count; i++)
        if (!write_change(graph, lane, cv_batch_json(batch, i, &scratch), err))
            return false;
    return cv_loader_send(&graph->tables[CV_GRAPH_NODES], err) &&
           cv_loader_send(&graph->tables[CV_GRAPH_RELATIONS], err);
}

void cv_graph_tables_drop(cv_graph_tables *graph) {
    for (size_t i = 0; i < CV_GRAPH_TABLES; i++)
        cv_loader_drop(&graph->tables[i]);
    cv_json_drop(&graph->json);
}
