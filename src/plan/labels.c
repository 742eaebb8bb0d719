#include "plan/labels.h"

static void set_labels(cv_arena *arena, cv_node *graph, const char *key, cv_texts labels) {
    if (!labels.at)
        return;
    if (graph->kind == CV_LIST) {
        cv_node *elements = cv_node_copy(arena, graph);
        *graph = (cv_node){.kind = CV_MAP,
                           .text = CV_STR(""),
                           .key = graph->key,
                           .pos = graph->pos,
                           .key_pos = graph->key_pos};
        cv_node_add(graph, "elements", elements);
    }
    /* A later key overrules an earlier. */
    cv_node *list = cv_node_put(arena, graph, key, CV_LIST, NULL);
    CV_AUTO(cv_buf) label = {0};
    for (size_t i = 0; i < labels.count; i++) {
        label.len = 0;
        cv_escape_references(cv_str_of(labels.at[i]), &label);
        cv_node_put(arena, list, NULL, CV_TEXT, cv_buf_cstr(&label));
    }
}

bool cv_filter_labels(cv_arena *arena, cv_node *pipeline, cv_texts nodes, cv_texts relations) {
    bool applies = !nodes.at && !relations.at;
    CV_EACH (stream, cv_node_get(pipeline, "streams"))
        CV_EACH (step, cv_node_get(stream, "steps")) {
            cv_node *graph = (cv_node *)cv_node_get(step, "graph");
            if (!graph)
                continue;
            set_labels(arena, graph, "node_labels", nodes);
            set_labels(arena, graph, "relation_labels", relations);
            applies = true;
        }
    return applies;
}
