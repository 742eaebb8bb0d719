/* Records from a SQLite query. */
#include "base/encode.h"
#include "store/sql/reader.h"
#include "store/sqlite/connection.h"

#include <math.h>

typedef struct {
    cv_sqlite *sqlite;
    sqlite3_stmt *statement;
    cv_reader reader;
    bool ended;
} source;

static void close_source(void *self) {
    source *from = self;
    sqlite3_finalize(from->statement);
    cv_reader_drop(&from->reader);
    from->sqlite->db.driver->close(&from->sqlite->db);
    free(from);
}

static bool prepare_query(source *from, const char *sql, cv_err *err) {
    sqlite3 *handle = from->sqlite->handle;
    sqlite3_stmt *second = NULL;
    if (sqlite3_prepare_v2(handle, sql, -1, &from->statement, &sql) != SQLITE_OK ||
        sqlite3_prepare_v2(handle, sql, -1, &second, NULL) != SQLITE_OK)
        return cv_sqlite_fail(from->sqlite, err);
    bool is_alone = !second;
    sqlite3_finalize(second);
    if (!is_alone || !sqlite3_column_count(from->statement) ||
        !sqlite3_stmt_readonly(from->statement))
        return cv_fail(err, "%s: the query must be one read-only statement", from->sqlite->path);
    return true;
}

static bool add_columns(source *from, cv_err *err) {
    sqlite3_stmt *statement = from->statement;
    for (int i = 0; i < sqlite3_column_count(statement); i++) {
        cv_origin origin = {NULL, sqlite3_column_table_name(statement, i),
                            sqlite3_column_origin_name(statement, i)};
        if (!cv_reader_add_column(&from->reader, sqlite3_column_name(statement, i), origin, err))
            return false;
        cv_str type = cv_str_of(sqlite3_column_decltype(statement, i));
        if (cv_str_starts_nocase(type, "BOOL"))
            from->reader.columns.at[i].kinds = CV_KIND_BOOL;
        else if (cv_str_starts_nocase(type, "JSON"))
            from->reader.columns.at[i].kinds = CV_KIND_NESTED;
    }
    return true;
}

static bool open_source(const void *options, const cv_store_env *env, yyjson_val *position,
                        void **out, cv_err *err) {
    cv_sqlite *sqlite = NULL;
    if (!cv_sqlite_connect(options, env, false, &sqlite, err))
        return false;
    source *from = CV_NEW(source);
    *from = (source){sqlite, .reader.db = &sqlite->db};
    if (!prepare_query(from, cv_reader_query(&from->reader, options), err)) {
        close_source(from);
        return false;
    }
    *out = from;
    return true;
}

static cv_str bytes_of(sqlite3_value *value, const void *bytes) {
    return (cv_str){bytes ? bytes : "", (size_t)sqlite3_value_bytes(value)};
}

static bool write_text(source *from, int column, cv_str text, cv_buf *out, cv_err *err) {
    return cv_reader_field(&from->reader, (size_t)column, text, false, out) ||
           cv_fail(err,
                   "%s: the column %s holds text that is not UTF-8; "
                   "CAST it AS BLOB to read it as base64",
                   from->sqlite->path, sqlite3_column_name(from->statement, column));
}

static bool write_field(source *from, int column, cv_buf *out, cv_err *err) {
    /* The connection has no mutex, so the value needs no protection. */
    sqlite3_value *value = sqlite3_column_value(from->statement, column);
    int type = sqlite3_value_type(value);
    if (type == SQLITE_NULL)
        return write_text(from, column, (cv_str){0}, out, err);
    if (type == SQLITE_TEXT || (type == SQLITE_FLOAT && isinf(sqlite3_value_double(value))))
        return write_text(from, column,
                          bytes_of(value, cv_allocated((void *)sqlite3_value_text(value))), out,
                          err);
    cv_reader_key(&from->reader, (size_t)column, out);
    if (type == SQLITE_INTEGER) {
        int64_t number = sqlite3_value_int64(value);
        if (from->reader.columns.at[column].kinds == CV_KIND_BOOL && (number == 0 || number == 1))
            cv_buf_adds(out, number ? "true" : "false");
        else
            cv_buf_add_int(out, number);
    } else if (type == SQLITE_FLOAT) {
        cv_json_write_double(out, sqlite3_value_double(value));
    } else {
        cv_buf_addc(out, '"');
        cv_base64_encode(bytes_of(value, sqlite3_value_blob(value)), CV_BASE64, out);
        cv_buf_addc(out, '"');
    }
    return true;
}

static bool write_record(source *from, cv_batch *out, cv_err *err) {
    /* Until the first step, a change to the schema can still change the columns. */
    if (!from->reader.columns.count && !add_columns(from, err))
        return false;
    cv_buf_addc(&out->text, '{');
    for (size_t i = 0; i < from->reader.columns.count; i++)
        if (!write_field(from, (int)i, &out->text, err))
            return false;
    cv_buf_addc(&out->text, '}');
    cv_batch_end_record(out, false);
    return true;
}

static cv_read_status read_source(void *self, cv_batch *out, cv_wait *wait, cv_err *err) {
    source *from = self;
    size_t start = out->text.len;
    while (!from->ended && out->text.len - start < CV_BATCH_BYTES) {
        int code = sqlite3_step(from->statement);
        from->ended = code != SQLITE_ROW;
        if (code == SQLITE_DONE)
            break;
        if (!(code == SQLITE_ROW ? write_record(from, out, err)
                                 : cv_sqlite_fail(from->sqlite, err))) {
            cv_batch_truncate(out, out->records.count);
            return CV_READ_FAILED;
        }
    }
    return out->text.len > start ? CV_READ_RECORDS : CV_READ_END;
}

const cv_source_type cv_sqlite_source = {
    .open = open_source, .read = read_source, .close = close_source};
