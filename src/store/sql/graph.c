#include "store/sql/graph.h"

#include "store/sql/evolve.h"

enum { MOST_LABEL_LISTS = 64 }; /* among the deletes that are held */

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

/* A delete does not say whether it means a node or a relation, so its labels tell them apart. */
static bool delete_from(cv_loader *table, cv_graph_deletes *deletes, cv_err *err) {
    cv_db *db = table->layout.db;
    const char *elements = db->driver->json_elements;
    const char *params[] = {cv_buf_cstr(&deletes->ids),
                            deletes->labels.len ? cv_buf_cstr(&deletes->labels) : NULL, NULL};
    CV_AUTO(cv_buf) sql = {0};
    cv_buf_printf(&sql, "DELETE FROM %s WHERE id IN (SELECT value FROM %s($1))",
                  table->layout.table, elements);
    if (deletes->labels.len)
        cv_buf_printf(&sql,
                      " AND (CAST(labels AS text) = '[]' OR EXISTS (SELECT 1 FROM %s(labels) "
                      "a, %s($2) b WHERE a.value = b.value))",
                      elements, elements);
    /* It takes its rows in no order, so it could deadlock with another process's upsert. */
    return cv_db_lock(db, table->layout.name, true, err) &&
           db->driver->query(db, cv_buf_cstr(&sql), params, NULL, err) &&
           (!table->shared || db->driver->commit(db, err));
}

static void forget_deletes(cv_graph_tables *graph) {
    while (graph->deletes.count) {
        cv_graph_deletes *last = &graph->deletes.at[--graph->deletes.count];
        cv_buf_drop(&last->labels);
        cv_buf_drop(&last->ids);
    }
    cv_table_drop(&graph->deleted_ids);
    graph->delete_bytes = 0;
}

bool cv_graph_tables_settle(cv_graph_tables *graph, cv_err *err) {
    cv_loader *nodes = &graph->tables[CV_GRAPH_NODES];
    cv_loader *relations = &graph->tables[CV_GRAPH_RELATIONS];
    cv_db *db = nodes->layout.db;
    if (!cv_loader_settle(nodes, err) || !cv_loader_settle(relations, err) ||
        (db->loading && !cv_loader_settle(db->loading, err)))
        return false;
    for (size_t i = 0; i < graph->deletes.count; i++) {
        cv_graph_deletes *deletes = &graph->deletes.at[i];
        cv_buf_addc(&deletes->ids, ']');
        if (!delete_from(nodes, deletes, err) || !delete_from(relations, deletes, err))
            return false;
    }
    forget_deletes(graph);
    return true;
}

static bool hold_delete(cv_graph_tables *graph, cv_str id, yyjson_val *labels, cv_err *err) {
    graph->labels.len = 0;
    if (yyjson_arr_size(labels))
        cv_json_write(&graph->labels, labels);
    size_t at = 0;
    while (at < graph->deletes.count &&
           !cv_str_eq(cv_buf_str(&graph->deletes.at[at].labels), cv_buf_str(&graph->labels)))
        at++;
    if (at == graph->deletes.count) {
        CV_PUSH(graph->deletes, (cv_graph_deletes){graph->labels});
        graph->labels = (cv_buf){0};
    }
    cv_buf *ids = &graph->deletes.at[at].ids;
    cv_buf_addc(ids, ids->len ? ',' : '[');
    cv_json_write_string(ids, id);
    cv_table_put(&graph->deleted_ids, cv_hash(id, 0), 0);
    graph->delete_bytes += id.len;
    return (graph->delete_bytes < CV_BATCH_BYTES && graph->deletes.count < MOST_LABEL_LISTS) ||
           cv_graph_tables_settle(graph, err);
}

static bool hold_put(cv_graph_tables *graph, cv_loader *table, const cv_lane *lane, cv_str json,
                     cv_err *err) {
    cv_str id = cv_json_str(yyjson_obj_get(yyjson_obj_get(graph->json.root, "element"), "id"));
    if (cv_table_find(&graph->deleted_ids, cv_hash(id, 0)) && !cv_graph_tables_settle(graph, err))
        return false;
    cv_loader_add(table, lane, json);
    return true;
}

static bool write_change(cv_graph_tables *graph, const cv_lane *lane, cv_str json, cv_err *err) {
    if (!cv_json_parse(&graph->json, json, err))
        return false;
    yyjson_val *change = graph->json.root;
    cv_str type = cv_json_str(yyjson_obj_get(yyjson_obj_get(change, "element"), "type"));
    cv_str id = cv_json_str(yyjson_obj_get(change, "id"));
    if (cv_str_is(cv_json_str(yyjson_obj_get(change, "operation")), "delete") && id.len &&
        !memchr(id.ptr, '\0', id.len))
        return hold_delete(graph, id, yyjson_obj_get(change, "labels"), err);
    if (cv_str_is(type, "node") || cv_str_is(type, "relation")) {
        size_t table = cv_str_is(type, "node") ? CV_GRAPH_NODES : CV_GRAPH_RELATIONS;
        return hold_put(graph, &graph->tables[table], lane, json, err);
    }
    const cv_store_env *env = graph->tables[CV_GRAPH_NODES].layout.db->env;
    cv_err why = {.text = "it is no node, no relation, and no delete with a usable id"};
    env->reject(env->engine, (cv_refusal){lane, json, &why});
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
    forget_deletes(graph);
    free(graph->deletes.at);
    cv_buf_drop(&graph->labels);
    cv_json_drop(&graph->json);
}
