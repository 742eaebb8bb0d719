/* neo4j.h: graph elements as Cypher, for Neo4j's transactional HTTP API. No I/O. */
#pragma once

#include "base/table.h"
#include "http/config.h"
#include "store/store.h"

typedef struct {
    const char *url;
    const cv_node *http_node;
    int64_t batch;
    cv_nanos wait;

    const char *address; /* the URL without its password, for messages */
    const char *endpoint;
    cv_http_config http;
} cv_neo4j_options;

extern const cv_sink_type cv_neo4j_sink;

/* One change of a graph. It borrows the record's JSON. */
typedef struct {
    enum { CV_PUT_NODE, CV_PUT_RELATION, CV_DELETE_ELEMENT } kind;
    yyjson_val *id, *labels, *from, *to, *properties;
} cv_graph_change;

/* Fails for a record that Neo4j could not take. */
bool cv_graph_change_read(yyjson_val *record, cv_graph_change *out, cv_err *err);

typedef struct {
    cv_buf query, rows;
} cv_cypher_statement;

/* Gathers changes into few statements that have the effect of making them in order.
 * Zero is empty. */
typedef struct {
    CV_VEC(cv_cypher_statement) statements;
    cv_table touched;      /* which statement last did what to an id */
    cv_table constrained;  /* the constraints that the database is known to have */
    CV_VEC(char *) wanted; /* those that the statements need besides */
    cv_buf scratch;
} cv_cypher;

/* Forgets the changes so far. */
void cv_cypher_begin(cv_cypher *cypher);
void cv_cypher_add(cv_cypher *cypher, const cv_graph_change *change);
/* Appends the body of a request. Neo4j lets no transaction change both
 * schema and data, so while constraints are wanted the body makes only those: false says so. */
bool cv_cypher_write_body(const cv_cypher *cypher, cv_buf *out);
/* The last body has been committed. */
void cv_cypher_committed(cv_cypher *cypher);
void cv_cypher_drop(cv_cypher *cypher);
