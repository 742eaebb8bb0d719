/* The rows of a group may lie anywhere in the input, and a group that is sent cannot be added to.
 * So the whole input is read first, into a temporary SQLite database, which sorts in little memory.
 *
 * It has no position: the same input gives the same groups, which is how the engine resumes. */
#include "store/group.h"

#include "lang/handlebars/shape.h"

#include <sqlite3.h>

typedef struct {
    cv_texts by;
    const char *into;
    const cv_node *each_node;
    const cv_shape *each;
    const cv_store *inner;
} options;

const cv_field cv_group_fields[] = {
    {"by", cv_as_texts, offsetof(options, by), "The field or fields that the rows of a group share",
     .flags = CV_REQUIRED},
    {"into", cv_as_text, offsetof(options, into), "The field that lists them", "rows"},
    {"each", cv_as_tree, offsetof(options, each_node),
     "What to list for each, with templates over 'item'", .flags = CV_TEMPLATE},
    {0},
};

/* A row with a null key is alone in its group. */
static const char sorted_rows[] =
    "SELECT iif(key IS NULL, rowid, min(rowid) OVER (PARTITION BY key)) AS first, record "
    "FROM rows ORDER BY first, rowid";

typedef struct {
    const options *settings;
    void *inner;
    sqlite3 *db;
    sqlite3_stmt *insert, *select; /* select is there once the input has ended */
    bool has_row;
    int64_t count;
    cv_batch batch;
    cv_json row;
    cv_buf key, scratch;
} grouper;

static void close_grouper(void *source) {
    grouper *g = source;
    if (g->inner)
        g->settings->inner->type->source->close(g->inner);
    sqlite3_finalize(g->insert);
    sqlite3_finalize(g->select);
    sqlite3_close(g->db);
    cv_batch_drop(&g->batch);
    cv_json_drop(&g->row);
    cv_buf_drop(&g->key);
    cv_buf_drop(&g->scratch);
    free(g);
}

static bool fail_to_sort(const grouper *g, cv_err *err) {
    return cv_fail(err, "cannot sort the rows in a temporary file: %s", sqlite3_errmsg(g->db));
}

static bool open_grouper(const void *settings, const cv_store_env *env, yyjson_val *position,
                         void **source, cv_err *err) {
    grouper *g = CV_NEW(grouper);
    g->settings = settings;
    const cv_store *store = g->settings->inner;
    void *inner = NULL;
    if (sqlite3_open("", &g->db) ||
        sqlite3_exec(g->db, "PRAGMA journal_mode = OFF; BEGIN; CREATE TABLE rows (key, record)",
                     NULL, NULL, NULL) ||
        sqlite3_prepare_v2(g->db, "INSERT INTO rows VALUES (?, ?)", -1, &g->insert, NULL))
        fail_to_sort(g, err);
    else if (store->type->source->open(store->options, env, NULL, &inner, err)) {
        g->inner = inner;
        *source = g;
        return true;
    }
    close_grouper(g);
    return false;
}

static bool store_row(grouper *g, cv_str record, cv_err *err) {
    bool has_null = false;
    g->key.len = 0;
    if (!cv_json_parse(&g->row, record, err))
        return false;
    for (size_t i = 0; i < g->settings->by.count; i++) {
        yyjson_val *value = cv_json_get(g->row.root, cv_str_of(g->settings->by.at[i]));
        if (!value)
            return cv_fail(err, "it has no field '%s'", g->settings->by.at[i]);
        has_null |= yyjson_is_null(value);
        cv_json_write(&g->key, value);
        cv_buf_addc(&g->key, ',');
    }
    sqlite3_reset(g->insert);
    return (!sqlite3_bind_blob64(g->insert, 1, has_null ? NULL : g->key.ptr, g->key.len,
                                 SQLITE_STATIC) &&
            !sqlite3_bind_blob64(g->insert, 2, record.ptr, record.len, SQLITE_STATIC) &&
            sqlite3_step(g->insert) == SQLITE_DONE) ||
           fail_to_sort(g, err);
}

static bool step(grouper *g, cv_err *err) {
    int code = sqlite3_step(g->select);
    g->has_row = code == SQLITE_ROW;
    return g->has_row || code == SQLITE_DONE || fail_to_sort(g, err);
}

/* Takes one batch at a time, so that the run can still be stopped. */
static cv_read_status take_input(grouper *g, cv_wait *wait, cv_err *err) {
    cv_batch_truncate(&g->batch, 0);
    cv_read_status status = g->settings->inner->type->source->read(g->inner, &g->batch, wait, err);
    for (size_t i = 0; status != CV_READ_FAILED && i < g->batch.records.count; i++) {
        g->count++;
        if (!store_row(g, cv_batch_json(&g->batch, i, &g->scratch), err)) {
            cv_wrap(err, "group: row %lld", (long long)g->count);
            return CV_READ_FAILED;
        }
    }
    if (status != CV_READ_END)
        return status;
    bool sorted =
        (!sqlite3_prepare_v2(g->db, sorted_rows, -1, &g->select, NULL) || fail_to_sort(g, err)) &&
        step(g, err);
    return sorted ? CV_READ_RECORDS : CV_READ_FAILED;
}

static cv_str row_text(const grouper *g) {
    const char *bytes = sqlite3_column_blob(g->select, 1);
    return (cv_str){bytes, (size_t)sqlite3_column_bytes(g->select, 1)};
}

static bool add_row(grouper *g, cv_buf *out, cv_err *err) {
    cv_json_write_comma(out);
    if (!g->settings->each) {
        cv_buf_add(out, row_text(g));
        return true;
    }
    if (!cv_json_parse(&g->row, row_text(g), err))
        return false;
    cv_binding item = {CV_STR("item"), g->row.root};
    return cv_shape_render(g->settings->each, &(cv_render){.bindings = &item, .binding_count = 1},
                           out, err);
}

/* The fields of its first row, and the list. */
static bool write_group(grouper *g, cv_buf *out, cv_err *err) {
    size_t start = out->len;
    int64_t first = sqlite3_column_int64(g->select, 0);
    if (!cv_json_parse(&g->row, row_text(g), err))
        return false;
    cv_buf_addc(out, '{');
    yyjson_obj_iter members = yyjson_obj_iter_with(g->row.root);
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&members));) {
        if (cv_str_is(cv_json_str(key), g->settings->into))
            continue;
        cv_json_write_key(out, cv_json_str(key));
        cv_json_write(out, yyjson_obj_iter_get_val(key));
    }
    cv_json_write_key(out, cv_str_of(g->settings->into));
    cv_buf_addc(out, '[');
    while (g->has_row && sqlite3_column_int64(g->select, 0) == first) {
        if (!add_row(g, out, err) || !step(g, err))
            return false;
        if (out->len - start > CV_RECORD_MAX_BYTES)
            return cv_fail(err, "the group of row %lld is larger than the limit of %zu MiB",
                           (long long)first, CV_RECORD_MAX_BYTES / CV_MIB);
    }
    cv_buf_adds(out, "]}");
    return true;
}

static cv_read_status read_groups(void *source, cv_batch *out, cv_wait *wait, cv_err *err) {
    grouper *g = source;
    if (!g->select)
        return take_input(g, wait, err);
    while (g->has_row && out->text.len < CV_BATCH_BYTES) {
        if (!write_group(g, &out->text, err)) {
            cv_batch_truncate(out, out->records.count);
            cv_wrap(err, "group");
            return CV_READ_FAILED;
        }
        cv_batch_end_record(out, false);
    }
    return out->records.count ? CV_READ_RECORDS : CV_READ_END;
}

static const cv_source_type source_type = {
    .open = open_grouper, .read = read_groups, .close = close_grouper};
static const cv_store_type group_store = {"group", .fields = cv_group_fields,
                                          .source = &source_type};

bool cv_group_source(cv_decoder *d, const cv_node *node, const cv_store **source, cv_err *err) {
    const cv_store *inner = *source;
    options *settings = CV_ARENA_NEW(d->arena, options);
    if (!inner || inner->endless || inner->type->source->acknowledge)
        return cv_fail_at(
            err, node->key_pos,
            "'group' needs 'from' to be a store that ends, such as a file or a query");
    if (!cv_decode(d, cv_long_form(d, node, "by"), cv_group_fields, settings, err) ||
        (settings->each_node &&
         !cv_shape_compile(d->arena, settings->each_node, false, &settings->each, err)))
        return cv_wrap(err, "group");
    settings->inner = inner;
    cv_store *store = CV_ARENA_NEW(d->arena, cv_store);
    *store = *inner;
    store->type = &group_store;
    store->options = settings;
    *source = store;
    return true;
}
