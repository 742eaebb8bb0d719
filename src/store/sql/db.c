#include "store/sql/db.h"

#include <ctype.h>

#define BOOK_VERSION "1"

bool cv_db_prepare(cv_decoder *d, const cv_node *node, cv_store *store, cv_err *err) {
    const cv_db_options *options = store->options;
    store->resumable = true;
    if (options->schema)
        store->label = cv_arena_printf(d->arena, "%s schema %s", store->label, options->schema);
    if (options->table)
        store->label = cv_arena_printf(d->arena, "%s table %s", store->label, options->table);
    if (store->is_source && !options->query == !options->table)
        return cv_fail_at(err, node->pos,
                          "a database is read with either 'query' or 'table', as in {url: URL, "
                          "query: SELECT ...}");
    if (!store->is_source && options->query)
        return cv_fail_at(err, node->pos, "'query' is for reading; to write, name a 'table'");
    if ((options->table && !*options->table) || (options->schema && !*options->schema))
        return cv_fail_at(err, node->pos, "'table' and 'schema' cannot be empty");
    return true;
}

void cv_db_result_drop(cv_db_result *result) {
    free(result->cells.at);
    cv_arena_drop(&result->arena);
}

bool cv_db_run(cv_db *db, cv_err *err, const char *format, ...) {
    CV_AUTO(cv_buf) sql = {0};
    va_list args;
    va_start(args, format);
    cv_buf_vprintf(&sql, format, args);
    va_end(args);
    return db->driver->query(db, cv_buf_cstr(&sql), NULL, NULL, err);
}

uint64_t cv_db_name_id(const cv_db *db, const char *purpose, const char *name) {
    return cv_hash(cv_str_of(name), cv_hash(cv_str_of(db->schema), cv_hash(cv_str_of(purpose), 0)));
}

bool cv_db_lock(cv_db *db, const char *table, bool exclusive, cv_err *err) {
    return !db->driver->lock ||
           db->driver->lock(db, cv_db_name_id(db, "table", table), exclusive, err);
}

const char *cv_db_quote(cv_arena *arena, const char *name) {
    char *quoted = cv_arena_alloc(arena, 2 * strlen(name) + 3), *end = quoted;
    *end++ = '"';
    for (; *name; name++) {
        if (*name == '"')
            *end++ = '"';
        *end++ = *name;
    }
    *end = '"';
    return quoted;
}

const char *cv_db_table(cv_arena *arena, const char *schema, const char *name) {
    if (!schema)
        return cv_db_quote(arena, name);
    return cv_arena_printf(arena, "%s.%s", cv_db_quote(arena, schema), cv_db_quote(arena, name));
}

const char *cv_db_fit_name(const cv_db *db, cv_arena *arena, cv_str wanted, const char *suffix) {
    size_t len = CV_MIN(wanted.len, db->driver->max_name_bytes - strlen(suffix));
    while (len && len < wanted.len && (wanted.ptr[len] & 0xC0) == 0x80)
        len--;
    char *name = cv_arena_str(arena, cv_str_upto(wanted, len));
    for (size_t i = 0; i < len; i++)
        if (!name[i])
            name[i] = '_';
    return cv_arena_printf(arena, "%s%s", len ? name : "_", suffix);
}

const char *cv_db_table_for(const cv_db *db, cv_arena *arena, const char *pattern,
                            const char *stream) {
    CV_AUTO(cv_buf) name = {0};
    cv_str rest = cv_str_of(pattern ? pattern : CV_STREAM_PLACEHOLDER);
    for (size_t at; (at = cv_str_find(rest, CV_STR(CV_STREAM_PLACEHOLDER))) != CV_NOT_FOUND;) {
        cv_buf_printf(&name, "%.*s%s", (int)at, rest.ptr, stream);
        rest = cv_str_from(rest, at + strlen(CV_STREAM_PLACEHOLDER));
    }
    cv_buf_add(&name, rest);
    cv_str wanted = cv_buf_str(&name);
    const char *suffix = wanted.len <= db->driver->max_name_bytes
                             ? ""
                             : cv_arena_printf(arena, "_%08x", (unsigned)cv_hash(wanted, 0));
    return cv_db_fit_name(db, arena, wanted, suffix);
}

const char *cv_db_fold(cv_arena *arena, cv_str name) {
    char *folded = cv_arena_str(arena, name);
    for (char *at = folded; *at; at++)
        if (isascii(*at))
            *at = (char)tolower(*at);
    return folded;
}

bool cv_db_describe(cv_db *db, const char *table, cv_db_result *out, cv_err *err) {
    return db->driver->query(db, db->driver->describe, (const char *[]){table, db->schema, NULL},
                             out, err);
}

bool cv_book_create(cv_db *db, const char *book, cv_err *err) {
    CV_AUTO(cv_db_result) found = {0};
    if (!cv_db_lock(db, book, true, err) || !cv_db_describe(db, book, &found, err))
        return false;
    if (!found.cells.count &&
        !cv_db_run(db, err,
                   "CREATE TABLE %s (name text PRIMARY KEY, version integer NOT NULL, "
                   "value text NOT NULL)",
                   cv_db_table(&found.arena, db->schema, book)))
        return cv_wrap(err, "creating %s", book);
    return db->driver->commit(db, err);
}

bool cv_book_get(cv_db *db, const char *book, const char *name, cv_buf *out, cv_err *err) {
    CV_AUTO(cv_db_result) found = {0};
    const char *sql = cv_arena_printf(&found.arena, "SELECT version, value FROM %s WHERE name = $1",
                                      cv_db_table(&found.arena, db->schema, book));
    if (!db->driver->query(db, sql, (const char *[]){name, NULL}, &found, err))
        return cv_wrap(err, "reading %s", book);
    if (!found.cells.count)
        return true;
    cv_str version = cv_str_of(found.cells.at[0]);
    if (!cv_str_is(version, BOOK_VERSION))
        return cv_fail(err, "'%s' in %s has format version %.*s, and this culvert reads version %s",
                       name, book, CV_FMT(version), BOOK_VERSION);
    cv_buf_adds(out, found.cells.at[1]);
    return true;
}

bool cv_book_put(cv_db *db, const char *book, const char *name, cv_str text, cv_err *err) {
    CV_AUTO(cv_arena) arena = {0};
    const char *table = cv_db_table(&arena, db->schema, book);
    const char *params[] = {name, text.len ? cv_arena_str(&arena, text) : NULL, NULL};
    const char *sql =
        text.len ? cv_arena_printf(&arena,
                                   "INSERT INTO %s VALUES ($1, " BOOK_VERSION ", $2) ON CONFLICT "
                                   "(name) DO UPDATE SET version = excluded.version, value = $2",
                                   table)
                 : cv_arena_printf(&arena, "DELETE FROM %s WHERE name = $1", table);
    return db->driver->query(db, sql, params, NULL, err) || cv_wrap(err, "writing %s", book);
}
