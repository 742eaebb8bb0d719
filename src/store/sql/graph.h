/* graph.h: graph elements into the tables "nodes" and "relations", which all graph lanes share. */
#pragma once

#include "store/sql/loader.h"

enum { CV_GRAPH_NODES, CV_GRAPH_RELATIONS, CV_GRAPH_TABLES };

typedef struct {
    cv_loader tables[CV_GRAPH_TABLES];
    cv_json json;
} cv_graph_tables;

/* Fills in a zeroed graph, with no I/O. */
void cv_graph_tables_init(cv_graph_tables *graph, cv_db *db);
/* Creates what is missing. */
bool cv_graph_tables_begin(cv_graph_tables *graph, bool shared, cv_err *err);
bool cv_graph_tables_write(cv_graph_tables *graph, const cv_lane *lane, const cv_batch *batch,
                           cv_err *err);
bool cv_graph_tables_settle(cv_graph_tables *graph, cv_err *err);
void cv_graph_tables_drop(cv_graph_tables *graph);
