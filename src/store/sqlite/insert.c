/* Rows into SQLite, through one prepared statement a table. */
#include "store/sql/row.h"
#include "store/sqlite/connection.h"

/* A double gives back any decimal of this many digits. */
enum { DOUBLE_EXACT_DIGITS = 15 };

typedef struct {
    bool spells_numbers, spells_booleans;
    cv_buf json; /* must outlive the statement's step */
} slot;

typedef struct {
    sqlite3_stmt *statement;
    unsigned edition;
    CV_VEC(slot) slots;
    cv_buf scratch;
} inserter;

/* By the rules of "Datatypes In SQLite", section 3.1. */
static bool makes_text(const char *type) {
    return !strcasestr(type, "INT") &&
           (strcasestr(type, "CHAR") || strcasestr(type, "CLOB") || strcasestr(type, "TEXT"));
}

cv_loss cv_sqlite_loss_of(const char *type) {
    if (strcasestr(type, "INT"))
        return (cv_loss){CV_ROUNDS_BUT_INTEGERS};
    if (!*type || makes_text(type) || strcasestr(type, "BLOB"))
        return (cv_loss){CV_KEEPS_ALL};
    if (strcasestr(type, "REAL") || strcasestr(type, "FLOA") || strcasestr(type, "DOUB"))
        return (cv_loss){CV_ROUNDS_TO_DOUBLE};
    /* Any name that SQLite does not know, such as STRING, is taken for NUMERIC. */
    bool is_meant = strcasestr(type, "NUM") || strcasestr(type, "DEC");
    return (cv_loss){is_meant ? CV_ROUNDS_BUT_INTEGERS : CV_ROUNDS_AND_RESPELLS};
}

static void clear(inserter *insert) {
    sqlite3_finalize(insert->statement);
    insert->statement = NULL;
    while (insert->slots.count)
        cv_buf_drop(&insert->slots.at[--insert->slots.count].json);
}

bool cv_sqlite_start(cv_db *db, const cv_layout *layout, bool upsert, void **cache, cv_err *err) {
    cv_sqlite *sqlite = (cv_sqlite *)db;
    inserter *insert = *cache = *cache ? *cache : CV_NEW(inserter);
    if (insert->statement && insert->edition == layout->edition)
        return true;
    clear(insert);
    insert->edition = layout->edition;
    CV_AUTO(cv_buf) sql = {0};
    cv_buf_printf(&sql, "INSERT INTO %s AS t (", layout->table);
    cv_layout_list(layout, &sql);
    cv_buf_adds(&sql, layout->numbered ? ", _rowid_) VALUES (?, " : ") VALUES (");
    for (size_t i = 0; i < layout->columns.list.count; i++) {
        const cv_column *column = &layout->columns.list.at[i];
        bool is_text = makes_text(column->type);
        bool spells = column->own ? column->kinds != CV_KIND_BOOL : is_text;
        CV_PUSH(insert->slots, (slot){is_text, spells});
        cv_buf_adds(&sql, i ? ", ?" : "?");
    }
    cv_buf_addc(&sql, ')');
    if (upsert)
        cv_layout_on_conflict(layout, &sql);
    return sqlite3_prepare_v2(sqlite->handle, cv_buf_cstr(&sql), -1, &insert->statement, NULL) ==
               SQLITE_OK ||
           cv_sqlite_fail(sqlite, err);
}

/* False for a number whose value a double would change, and for any integer. */
static bool as_double(inserter *insert, cv_str digits, double *out) {
    bool has_exponent = memchr(digits.ptr, 'e', digits.len) || memchr(digits.ptr, 'E', digits.len);
    yyjson_val number;
    cv_buf_set(&insert->scratch, digits);
    if ((!has_exponent && !memchr(digits.ptr, '.', digits.len)) ||
        !yyjson_read_number(cv_buf_cstr(&insert->scratch), &number, 0, NULL, NULL))
        return false;
    *out = yyjson_get_num(&number);
    if (!has_exponent && digits.len <= DOUBLE_EXACT_DIGITS + 1)
        return true;
    insert->scratch.len = 0;
    cv_json_write_double(&insert->scratch, *out);
    return cv_json_compare_numbers(digits, cv_buf_str(&insert->scratch)) == 0;
}

/* The text stays bound after it is gone, so every parameter must be bound anew before a step. */
static int bind_text(inserter *insert, int at, cv_str text) {
    return sqlite3_bind_text(insert->statement, at, text.ptr, (int)text.len, SQLITE_STATIC);
}

static int bind_number(inserter *insert, int at, const cv_column *column, cv_str digits) {
    int64_t whole = 0;
    double real = 0;
    if (cv_str_to_int(digits, &whole))
        return sqlite3_bind_int64(insert->statement, at, whole);
    bool is_checked = column->loss.how != CV_KEEPS_ALL; /* by cv_row_is_exact */
    if (is_checked ? cv_str_to_double(digits, &real) : as_double(insert, digits, &real))
        return sqlite3_bind_double(insert->statement, at, real);
    return bind_text(insert, at, digits);
}

static int bind(inserter *insert, size_t index, const cv_column *column, yyjson_val *value) {
    slot *place = &insert->slots.at[index];
    int at = (int)index + 1;
    if (!value)
        return sqlite3_bind_null(insert->statement, at);
    /* SQLite would make a number of such text too, but is sure of only 15 digits. */
    if (yyjson_is_str(value) && column->loss.how != CV_KEEPS_ALL)
        return bind_number(insert, at, column, cv_json_str(value));
    if (yyjson_is_str(value) || column->is_extra)
        return bind_text(insert, at, cv_json_str(value));
    if (cv_json_is_number(value) && !place->spells_numbers)
        return bind_number(insert, at, column, cv_json_str(value));
    if (yyjson_is_bool(value) && !place->spells_booleans)
        return sqlite3_bind_int(insert->statement, at, yyjson_is_true(value));
    place->json.len = 0;
    cv_json_write(&place->json, value);
    return bind_text(insert, at, cv_buf_str(&place->json));
}

cv_db_status cv_sqlite_put(cv_db *db, void *cache, const cv_row *row, cv_err *err) {
    cv_sqlite *sqlite = (cv_sqlite *)db;
    inserter *insert = cache;
    if (!cv_sqlite_begin(sqlite, err))
        return CV_DB_FAILED;
    int code = SQLITE_OK;
    for (size_t i = 0; code == SQLITE_OK && i < insert->slots.count; i++)
        code = bind(insert, i, &row->layout->columns.list.at[i], row->values[i]);
    if (code == SQLITE_OK && row->layout->numbered)
        code = sqlite3_bind_int64(insert->statement, (int)insert->slots.count + 1, row->number);
    if (code == SQLITE_OK) {
        sqlite3_step(insert->statement);
        code = sqlite3_reset(insert->statement);
    }
    if (code == SQLITE_OK)
        return CV_DB_OK;
    cv_sqlite_fail(sqlite, err);
    bool is_row = code == SQLITE_CONSTRAINT || code == SQLITE_MISMATCH || code == SQLITE_TOOBIG;
    return is_row && !sqlite3_get_autocommit(sqlite->handle) ? CV_DB_REFUSED : CV_DB_FAILED;
}

void cv_sqlite_forget(void *cache) {
    inserter *insert = cache;
    clear(insert);
    free(insert->slots.at);
    cv_buf_drop(&insert->scratch);
    free(insert);
}
