/* Rows into PostgreSQL, in COPY's text format. A chunk is one script under a savepoint. To be
 * upserted, its rows are copied to a temporary table and merged from there. */
#include "store/postgres/connection.h"
#include "store/sql/row.h"

#define SEND_BYTES (32 * CV_KIB)

typedef enum { AS_TEXT, AS_JSON, AS_ARRAY, AS_ARRAY_OF_JSON } spelling;

typedef struct {
    unsigned id, edition;
    bool upsert, numbered;
    cv_buf script;
    CV_VEC(spelling) spellings;
    cv_buf scratch, item;
} copier;

static spelling spelling_of(const cv_column *column) {
    cv_str type = cv_str_of(column->base_type);
    if (cv_str_is(type, "json") || cv_str_is(type, "jsonb"))
        return AS_JSON;
    if (cv_str_is(type, "json[]") || cv_str_is(type, "jsonb[]"))
        return AS_ARRAY_OF_JSON;
    return cv_str_ends(type, "[]") ? AS_ARRAY : AS_TEXT;
}

/* Every process takes its row locks in the key's order, so none can deadlock with another. */
static void write_merge(const cv_layout *layout, const char *from, const char *columns,
                        cv_buf *out) {
    CV_AUTO(cv_buf) list = {0};
    cv_layout_list_key(layout, &list);
    const char *key = cv_buf_cstr(&list);
    cv_buf_printf(out,
                  "INSERT INTO %s AS t (%s) %s SELECT DISTINCT ON (%s) %s FROM %s "
                  "ORDER BY %s, " CV_POSTGRES_ROW_NUMBER " DESC",
                  layout->table, columns, layout->db->driver->insert_option, key, columns, from,
                  key);
    cv_layout_on_conflict(layout, out);
    cv_buf_printf(out, "; TRUNCATE %s; ", from);
}

static bool plan(cv_postgres *postgres, copier *copy, const cv_layout *layout, cv_err *err) {
    CV_AUTO(cv_arena) arena = {0};
    CV_AUTO(cv_buf) list = {0};
    cv_layout_list(layout, &list);
    const char *columns = cv_buf_cstr(&list), *into = layout->table;
    copy->spellings.count = copy->script.len = 0;
    for (size_t i = 0; i < layout->columns.list.count; i++)
        CV_PUSH(copy->spellings, spelling_of(&layout->columns.list.at[i]));
    if (copy->upsert) {
        into = cv_arena_printf(&arena, "pg_temp." CV_BOOK_PREFIX "chunk_%u", copy->id);
        if (!cv_db_run(&postgres->db, err, "DROP TABLE IF EXISTS %s", into) ||
            !cv_db_run(&postgres->db, err,
                       "CREATE TABLE %s AS SELECT 0::bigint AS " CV_POSTGRES_ROW_NUMBER
                       ", %s FROM %s WITH NO DATA",
                       into, columns, layout->table))
            return false;
    }
    copy->numbered = copy->upsert || layout->numbered;
    cv_buf_printf(&copy->script, "SAVEPOINT chunk; COPY %s (%s%s) FROM STDIN; ", into, columns,
                  copy->numbered ? ", " CV_POSTGRES_ROW_NUMBER : "");
    if (copy->upsert)
        write_merge(layout, into, columns, &copy->script);
    cv_buf_adds(&copy->script, "RELEASE chunk");
    return true;
}

bool cv_postgres_start(cv_db *db, const cv_layout *layout, bool upsert, void **cache, cv_err *err) {
    cv_postgres *postgres = (cv_postgres *)db;
    copier *copy = *cache = *cache ? *cache : CV_NEW(copier);
    if (!copy->id)
        copy->id = ++postgres->copiers;
    if (copy->edition != layout->edition || copy->upsert != upsert) {
        copy->edition = layout->edition;
        copy->upsert = upsert;
        if (!plan(postgres, copy, layout, err))
            return false;
    }
    return cv_postgres_begin(postgres, err) &&
           cv_postgres_script(postgres, cv_buf_cstr(&copy->script), err);
}

/* text has no NUL in it, and one after it. */
static void write_escaped(cv_buf *out, const char *text) {
    static const char special[] = "\\\t\n\r", letters[] = "\\tnr";
    for (;; text++) {
        size_t plain = strcspn(text, special);
        cv_buf_add(out, (cv_str){text, plain});
        text += plain;
        if (!*text)
            return;
        cv_buf_addc(out, '\\');
        cv_buf_addc(out, letters[strchr(special, *text) - special]);
    }
}

/* For the user's array columns. A NUL is left for the server to refuse. */
static void write_array(copier *copy, yyjson_val *array, spelling how) {
    cv_buf *out = &copy->scratch;
    cv_buf_addc(out, '{');
    yyjson_arr_iter items = yyjson_arr_iter_with(array);
    for (yyjson_val *item; (item = yyjson_arr_iter_next(&items));) {
        cv_json_write_comma(out);
        if (yyjson_is_arr(item) && how == AS_ARRAY) {
            write_array(copy, item, how);
            continue;
        }
        if (!yyjson_is_str(item) && !yyjson_is_ctn(item)) {
            cv_json_write(out, item);
            continue;
        }
        cv_str text = cv_json_str(item);
        if (yyjson_is_ctn(item) || how == AS_ARRAY_OF_JSON) {
            copy->item.len = 0;
            cv_json_write(&copy->item, item);
            text = cv_buf_str(&copy->item);
        }
        cv_buf_addc(out, '"');
        for (size_t i = 0; i < text.len; i++) {
            if (text.ptr[i] == '"' || text.ptr[i] == '\\')
                cv_buf_addc(out, '\\');
            cv_buf_addc(out, text.ptr[i]);
        }
        cv_buf_addc(out, '"');
    }
    cv_buf_addc(out, '}');
}

static void write_value(copier *copy, yyjson_val *value, spelling how, bool is_extra, cv_buf *out) {
    if (!value) {
        cv_buf_adds(out, "\\N");
    } else if (yyjson_is_str(value) && how != AS_JSON) {
        write_escaped(out, yyjson_get_str(value));
    } else if (cv_json_is_number(value) && !is_extra) {
        cv_buf_add(out, cv_json_str(value));
    } else if (yyjson_is_bool(value)) {
        cv_buf_add(out, yyjson_is_true(value) ? CV_STR("true") : CV_STR("false"));
    } else {
        copy->scratch.len = 0;
        if ((how == AS_ARRAY || how == AS_ARRAY_OF_JSON) && yyjson_is_arr(value))
            write_array(copy, value, how);
        else
            cv_json_write(&copy->scratch, value);
        write_escaped(out, cv_buf_cstr(&copy->scratch));
    }
}

/* A failure shows in the COPY's result, which has the better message. */
static bool send_rows(cv_postgres *postgres) {
    cv_str rows = cv_buf_str(&postgres->rows);
    postgres->rows.len = 0;
    return PQputCopyData(postgres->handle, rows.ptr, (int)rows.len) == 1 &&
           PQflush(postgres->handle) == 0;
}

cv_db_status cv_postgres_put(cv_db *db, void *cache, const cv_row *row, cv_err *err) {
    cv_postgres *postgres = (cv_postgres *)db;
    copier *copy = cache;
    cv_buf *out = &postgres->rows;
    for (size_t i = 0; i < copy->spellings.count; i++) {
        write_value(copy, row->values[i], copy->spellings.at[i],
                    row->layout->columns.list.at[i].is_extra, out);
        cv_buf_addc(out, '\t');
    }
    if (copy->numbered)
        cv_buf_add_int(out, row->number);
    else
        out->len--;
    cv_buf_addc(out, '\n');
    if (out->len < SEND_BYTES || send_rows(postgres) || PQstatus(postgres->handle) == CONNECTION_OK)
        return CV_DB_OK;
    cv_postgres_check(postgres, NULL, err);
    return CV_DB_FAILED;
}

/* Bad data, a broken constraint, a row or key too large, or an exception from a trigger. */
static bool blames_row(const PGresult *result) {
    cv_str state = cv_str_of(PQresultErrorField(result, PG_DIAG_SQLSTATE));
    return cv_str_starts(state, "22") || cv_str_starts(state, "23") || cv_str_is(state, "54000") ||
           cv_str_is(state, "P0001");
}

cv_db_status cv_postgres_finish(cv_db *db, cv_err *err) {
    cv_postgres *postgres = (cv_postgres *)db;
    bool sent = send_rows(postgres) && PQputCopyEnd(postgres->handle, NULL) == 1;
    cv_db_status status = CV_DB_OK;
    for (;;) {
        CV_AUTO(cv_postgres_result) result = PQgetResult(postgres->handle);
        if (!result || PQresultStatus(result) == PGRES_COPY_IN)
            break;
        if (status == CV_DB_OK && !cv_postgres_check(postgres, result, err))
            status = blames_row(result) ? CV_DB_REFUSED : CV_DB_FAILED;
    }
    if (status == CV_DB_OK && !sent && !cv_postgres_check(postgres, NULL, err))
        return CV_DB_FAILED;
    if (status == CV_DB_REFUSED &&
        !cv_postgres_script(postgres, "ROLLBACK TO chunk; RELEASE chunk", err))
        return CV_DB_FAILED;
    return status;
}

void cv_postgres_forget(void *cache) {
    copier *copy = cache;
    cv_buf_drop(&copy->script);
    cv_buf_drop(&copy->scratch);
    cv_buf_drop(&copy->item);
    free(copy->spellings.at);
    free(copy);
}
