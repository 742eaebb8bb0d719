/* loader.h: records into one table.
 *
 * Rows stream to the database in chunks, and their records are held until the chunk is accepted.
 * A refused chunk is sent again in halves, until the record at fault stands alone and is rejected.
 * A connection has one open chunk, so call cv_loader_settle before any other use of it. */
#pragma once

#include "store/sql/row.h"

/* Set layout, and leave the rest zero. */
typedef struct cv_loader {
    cv_layout layout;
    bool graph;  /* a row is made of the record's element */
    bool shared; /* other processes write the table, so no lock outlasts a call */
    int64_t rows;

    cv_batch held;
    CV_VEC(const cv_lane *) origins; /* of each held record; NULL once it is rejected */
    size_t settled, sent;            /* how many of them the database has accepted, and seen */
    size_t chunk_rows, chunk_limit;  /* in the open chunk, and the most; 0 is no limit */
    bool has_met_key;                /* a key has come twice, so plain inserts will not do */
    void *cache;
    cv_json json;
    cv_row row;
} cv_loader;

/* Copies one record. lane is borrowed, for a rejection. */
void cv_loader_add(cv_loader *loader, const cv_lane *lane, cv_str json);
/* Sends what was added, if that is worth a statement by now. */
bool cv_loader_send(cv_loader *loader, cv_err *err);
/* Returns when each record is in the table or rejected, and no chunk is open. */
bool cv_loader_settle(cv_loader *loader, cv_err *err);
void cv_loader_drop(cv_loader *loader);
