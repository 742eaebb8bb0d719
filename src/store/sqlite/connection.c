#include "store/sqlite/connection.h"

#include "store/sql/turns.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BUSY_SLEEP_MS = 2, STEPS_BETWEEN_LOOKS = 1000000 };

const char *cv_sqlite_path(const char *url) {
    const char *path = url + strlen("sqlite:");
    return cv_str_starts(cv_str_of(path), "//") ? path + 2 : path;
}

bool cv_sqlite_fail(const cv_sqlite *sqlite, cv_err *err) {
    int code = sqlite3_errcode(sqlite->handle), cause = sqlite3_system_errno(sqlite->handle);
    bool has_cause = cause && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN);
    return cv_fail(err, "%s: %s%s%s", sqlite->path, sqlite3_errmsg(sqlite->handle),
                   has_cause ? ": " : "", has_cause ? strerror(cause) : "");
}

static bool execute(cv_sqlite *sqlite, const char *sql, cv_err *err) {
    return sqlite3_exec(sqlite->handle, sql, NULL, NULL, NULL) == SQLITE_OK ||
           cv_sqlite_fail(sqlite, err);
}

static bool commit(cv_db *db, cv_err *err) {
    cv_sqlite *sqlite = (cv_sqlite *)db;
    return sqlite3_get_autocommit(sqlite->handle) || execute(sqlite, "COMMIT", err);
}

bool cv_sqlite_begin(cv_sqlite *sqlite, cv_err *err) {
    if (!sqlite->writes || !sqlite3_get_autocommit(sqlite->handle))
        return true;
    return cv_turns_take(&sqlite->db, err) && execute(sqlite, "BEGIN IMMEDIATE", err);
}

static bool query(cv_db *db, const char *sql, const char *const *params, cv_db_result *out,
                  cv_err *err) {
    cv_sqlite *sqlite = (cv_sqlite *)db;
    sqlite3_stmt *statement = NULL;
    if (!cv_sqlite_begin(sqlite, err))
        return false;
    int code = sqlite3_prepare_v2(sqlite->handle, sql, -1, &statement, NULL);
    /* SQLite numbers "$1" and "$2" as it meets them, so they must first come in that order. */
    for (int i = 0; code == SQLITE_OK && params && params[i]; i++)
        code = sqlite3_bind_text(statement, i + 1, params[i], -1, SQLITE_STATIC);
    while ((code == SQLITE_OK || code == SQLITE_ROW) &&
           (code = sqlite3_step(statement)) == SQLITE_ROW)
        for (int i = 0; out && i < sqlite3_column_count(statement); i++) {
            const char *text = (const char *)sqlite3_column_text(statement, i);
            CV_PUSH(out->cells, text ? cv_arena_str(&out->arena, cv_str_of(text)) : NULL);
        }
    bool ok = code == SQLITE_DONE || cv_sqlite_fail(sqlite, err);
    sqlite3_finalize(statement);
    return ok;
}

/* The lock is on a file of its own: closing a descriptor of the database would drop SQLite's. */
static bool hold(cv_db *db, uint64_t name, bool *held, cv_err *err) {
    cv_sqlite *sqlite = (cv_sqlite *)db;
    CV_AUTO(cv_buf) path = {0};
    cv_buf_printf(&path, "%s-lock-%016" PRIx64, db->place, name);
    for (;;) {
        int fd = open(cv_buf_cstr(&path), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
        struct stat about;
        *held = fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0 && fstat(fd, &about) == 0;
        if (*held && about.st_nlink) {
            CV_PUSH(sqlite->holds, (cv_sqlite_hold){cv_str_dup(cv_buf_str(&path)), fd});
            return true;
        }
        bool ok = *held || errno == EWOULDBLOCK || cv_fail_errno(err, "locking %s", path.ptr);
        if (fd >= 0)
            close(fd);
        if (!*held) /* or else its last holder has just removed it */
            return ok;
    }
}

/* Columns have no type, so only booleans change: among other values, 1 and 0 would be numbers. */
static bool convert(const char *column, cv_sql_type from, cv_sql_type to, cv_buf *out) {
    if (from != CV_SQL_BOOL || to == CV_SQL_BOOL)
        return false;
    cv_buf_printf(out, "CASE %s WHEN 1 THEN 'true' WHEN 0 THEN 'false' ELSE %s END", column,
                  column);
    return true;
}

static void disconnect(cv_db *db) {
    cv_sqlite *sqlite = (cv_sqlite *)db;
    sqlite3_close(sqlite->handle);
    for (size_t i = 0; i < sqlite->holds.count; i++) {
        unlink(sqlite->holds.at[i].path);
        close(sqlite->holds.at[i].fd);
        free(sqlite->holds.at[i].path);
    }
    free(sqlite->holds.at);
    free(sqlite);
}

static const cv_db_driver driver = {
    .max_name_bytes = 1024,
    .max_columns = 2000,
    .folds_case = true,
    .system_columns = (const char *const[]){NULL},
    .types = {"", "", "", "", "", ""},
    .row_number = "_rowid_",
    .row_number_is_built_in = true,
    .insert_option = "",
    .json_elements = "json_each",
    /* ANY is "no type" only in a strict table. Elsewhere it is numeric. */
    .describe = "SELECT c.name, iif(strict AND c.type = 'ANY', '', c.type), hidden > 0, 0, "
                "iif(strict, 'ANY', NULL), NULL "
                "FROM pragma_table_list($1), pragma_table_xinfo($1) c",
    .query = query,
    .commit = commit,
    .hold = hold,
    .loss_of = cv_sqlite_loss_of,
    .convert = convert,
    .start = cv_sqlite_start,
    .put = cv_sqlite_put,
    .forget = cv_sqlite_forget,
    .close = disconnect,
};

static int wait_while_busy(void *self, int tries) {
    cv_sqlite *sqlite = self;
    const cv_store_env *env = sqlite->db.env;
    if (tries == 0)
        sqlite->busy_since = cv_now();
    if (tries == 1000 / BUSY_SLEEP_MS)
        cv_say(env->log, CV_LOG_WARNING, "%s is locked by another program; waiting", sqlite->path);
    sqlite3_sleep(BUSY_SLEEP_MS);
    cv_nanos patience = env->stopping(env->engine) ? CV_SECOND : CV_DB_LOCK_WAIT;
    return cv_now() - sqlite->busy_since < patience;
}

/* legacy_alter_table lets a stage take the name of a missing table that a view refers to.
 * Some builds have foreign_keys on, and then replacing rows could delete those of other tables. */
static const char writer_setup[] = "PRAGMA page_size = 16384; PRAGMA synchronous = FULL; "
                                   "PRAGMA cache_size = -16384; PRAGMA legacy_alter_table = ON; "
                                   "PRAGMA foreign_keys = OFF";

static bool set_up_writer(cv_sqlite *sqlite, cv_err *err) {
    if (!*sqlite->db.place)
        return cv_fail(err, "%s is no file, and would vanish with the run", sqlite->path);
    if (!execute(sqlite, writer_setup, err))
        return false;
    /* The write-ahead log lets readers, this run's sources among them, go on during a load.
     * The change to it turns a read lock into a write lock, for which SQLite does not wait. */
    for (int tries = 0; !execute(sqlite, "PRAGMA journal_mode = WAL", err); tries++)
        if (sqlite3_errcode(sqlite->handle) != SQLITE_BUSY || !wait_while_busy(sqlite, tries))
            return false;
    return true;
}

static int is_stopping(void *self) {
    const cv_store_env *env = ((cv_sqlite *)self)->db.env;
    return env->stopping(env->engine);
}

static bool set_up_reader(cv_sqlite *sqlite, cv_err *err) {
    /* Or a misspelt "name" would be taken for text, and fill its column. */
    sqlite3_db_config(sqlite->handle, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
    sqlite3_progress_handler(sqlite->handle, STEPS_BETWEEN_LOOKS, is_stopping, sqlite);
    return execute(sqlite, "PRAGMA query_only = ON", err);
}

bool cv_sqlite_connect(const cv_db_options *options, const cv_store_env *env, bool writes,
                       cv_sqlite **out, cv_err *err) {
    cv_sqlite *sqlite = CV_NEW(cv_sqlite);
    *sqlite = (cv_sqlite){{&driver, env}, .path = cv_sqlite_path(options->url), writes};
    /* A reader too opens for writing where it may, or it could not tidy the log away. */
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (writes ? SQLITE_OPEN_CREATE : 0);
    bool ok = sqlite3_open_v2(sqlite->path, &sqlite->handle, flags, NULL) == SQLITE_OK ||
              cv_sqlite_fail(sqlite, err);
    if (ok) {
        sqlite3_busy_handler(sqlite->handle, wait_while_busy, sqlite);
        sqlite->db.place = cv_str_of(sqlite3_db_filename(sqlite->handle, "main")).ptr;
    }
    if (!ok || !(writes ? set_up_writer : set_up_reader)(sqlite, err)) {
        disconnect(&sqlite->db);
        return false;
    }
    *out = sqlite;
    return true;
}
