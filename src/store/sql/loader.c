#include "store/sql/loader.h"

#include "store/sql/evolve.h"

void cv_loader_add(cv_loader *loader, const cv_lane *lane, cv_str json) {
    cv_batch_add(&loader->held, json, false);
    CV_PUSH(loader->origins, lane);
}

static void reject(cv_loader *loader, size_t index, const cv_err *why) {
    const cv_store_env *env = loader->layout.db->env;
    env->reject(env->engine, (cv_refusal){loader->origins.at[index],
                                          cv_batch_record(&loader->held, index), why});
    loader->origins.at[index] = NULL;
}

/* Gives NULL for a record that is rejected, now or before. */
static yyjson_val *read_record(cv_loader *loader, size_t index) {
    if (!loader->origins.at[index])
        return NULL;
    cv_str json = cv_batch_record(&loader->held, index);
    cv_err why;
    if (cv_json_parse(&loader->json, json, &why)) {
        yyjson_val *root = loader->json.root;
        yyjson_val *record = loader->graph ? yyjson_obj_get(root, "element") : root;
        if (cv_row_screen(&loader->layout, record, json, &why))
            return record;
    }
    reject(loader, index, &why);
    return NULL;
}

static bool let_others_in(cv_loader *loader, cv_err *err) {
    return !loader->shared || loader->layout.db->driver->commit(loader->layout.db, err);
}

/* Changes the table once for all the records that are still to be sent. */
static bool evolve(cv_loader *loader, cv_err *err) {
    CV_AUTO(cv_columns) wanted = {0};
    for (size_t i = loader->sent; i < loader->held.records.count; i++) {
        yyjson_val *record = read_record(loader, i);
        if (record)
            cv_row_survey(&loader->layout, record, &wanted);
    }
    if (!wanted.list.count && !loader->layout.columns.list.count)
        cv_row_want(&wanted, CV_STR("value"), 0); /* a row for {} needs some column */
    return cv_evolve_lazily(&loader->layout, &wanted, err) && let_others_in(loader, err);
}

/* A table that this run made is loaded with plain inserts, which are faster, while that works. */
static bool upserts(const cv_loader *loader) {
    const cv_layout *layout = &loader->layout;
    return layout->key.count && (!layout->created || loader->has_met_key || loader->shared ||
                                 !layout->db->driver->finish);
}

static void take_back_chunk(cv_loader *loader, size_t rows, const cv_err *why) {
    if (loader->layout.key.count && !upserts(loader)) {
        loader->has_met_key = true;
    } else if (rows > 1) {
        loader->chunk_limit = rows / 2;
    } else {
        while (!loader->origins.at[loader->settled])
            loader->settled++;
        reject(loader, loader->settled, why);
    }
    loader->rows -= (int64_t)rows;
    loader->sent = loader->settled;
}

static bool close_chunk(cv_loader *loader, cv_err *err) {
    cv_db *db = loader->layout.db;
    size_t rows = loader->chunk_rows;
    db->loading = NULL;
    loader->chunk_rows = 0;
    cv_db_status status = rows && db->driver->finish ? db->driver->finish(db, err) : CV_DB_OK;
    if (status == CV_DB_FAILED)
        return false;
    if (status == CV_DB_REFUSED) {
        take_back_chunk(loader, rows, err);
    } else {
        loader->settled = loader->sent;
        loader->chunk_limit = rows == loader->chunk_limit ? 2 * rows : 0;
    }
    return let_others_in(loader, err);
}

/* Writers whose transactions span many chunks could deadlock on rows, so those go one at a time. */
static bool open_chunk(cv_loader *loader, cv_err *err) {
    cv_db *db = loader->layout.db;
    if (db->loading == loader)
        return true;
    if ((db->loading && !cv_loader_settle(db->loading, err)) ||
        (!loader->layout.numbered && !cv_layout_refresh(&loader->layout, !loader->shared, err)))
        return false;
    db->loading = loader;
    return true;
}

static bool put_row(cv_loader *loader, cv_err *err) {
    cv_db *db = loader->layout.db;
    if (!cv_row_is_exact(&loader->row, err)) {
        reject(loader, loader->sent, err);
        return true;
    }
    if (!loader->chunk_rows &&
        !db->driver->start(db, &loader->layout, upserts(loader), &loader->cache, err))
        return false;
    loader->row.number = loader->rows + 1;
    cv_db_status status = db->driver->put(db, loader->cache, &loader->row, err);
    if (status == CV_DB_REFUSED)
        reject(loader, loader->sent, err);
    loader->rows += status == CV_DB_OK;
    loader->chunk_rows += status == CV_DB_OK;
    return status != CV_DB_FAILED;
}

static bool send_next(cv_loader *loader, cv_err *err) {
    if (!open_chunk(loader, err))
        return false;
    size_t index = loader->sent;
    yyjson_val *record = read_record(loader, index);
    if (record && !cv_row_fill(&loader->row, &loader->layout, record))
        return close_chunk(loader, err) && (loader->sent < index || evolve(loader, err));
    if (record && !put_row(loader, err))
        return false;
    loader->sent++;
    return !loader->chunk_limit || loader->chunk_rows < loader->chunk_limit ||
           close_chunk(loader, err);
}

static bool send_all(cv_loader *loader, cv_err *err) {
    while (loader->sent < loader->held.records.count)
        if (!send_next(loader, err))
            return false;
    return true;
}

bool cv_loader_settle(cv_loader *loader, cv_err *err) {
    while (loader->settled < loader->held.records.count || loader->layout.db->loading == loader)
        if (!send_all(loader, err) ||
            (loader->layout.db->loading == loader && !close_chunk(loader, err)))
            return false;
    cv_batch_truncate(&loader->held, 0);
    loader->origins.count = loader->settled = loader->sent = 0;
    return true;
}

bool cv_loader_send(cv_loader *loader, cv_err *err) {
    const cv_db *db = loader->layout.db;
    size_t bytes = loader->held.text.len;
    if (bytes >= db->driver->chunk_bytes)
        return cv_loader_settle(loader, err);
    bool streams = !loader->shared && (db->loading == loader || bytes >= CV_BATCH_BYTES);
    return !streams || send_all(loader, err);
}

void cv_loader_drop(cv_loader *loader) {
    if (loader->cache)
        loader->layout.db->driver->forget(loader->cache);
    cv_layout_drop(&loader->layout);
    cv_batch_drop(&loader->held);
    free(loader->origins.at);
    cv_json_drop(&loader->json);
    cv_row_drop(&loader->row);
}
