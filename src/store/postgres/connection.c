#include "store/postgres/connection.h"

#include "store/sql/turns.h"

#include <inttypes.h>
#include <unistd.h>

/* The server takes a moment to notice that a run was killed, and to free its locks. */
#define HOLD_WAIT (2 * CV_SECOND)

void cv_postgres_result_drop(cv_postgres_result *result) {
    PQclear(*result);
}

cv_str cv_postgres_first_line(const char *message) {
    cv_str rest = cv_str_of(message);
    return cv_str_cut(&rest, '\n');
}

bool cv_postgres_check(const cv_postgres *postgres, const PGresult *result, cv_err *err) {
    ExecStatusType status = PQresultStatus(result);
    if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK || status == PGRES_COPY_IN)
        return true;
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    const char *detail = PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL);
    if (message)
        return cv_fail(err, "PostgreSQL: %s%s%s", message, detail ? ": " : "",
                       detail ? detail : "");
    cv_str line = cv_postgres_first_line(PQerrorMessage(postgres->handle));
    return cv_fail(err, "the connection to PostgreSQL failed: %.*s", CV_FMT(line));
}

bool cv_postgres_script(cv_postgres *postgres, const char *sql, cv_err *err) {
    CV_AUTO(cv_postgres_result) result = PQexec(postgres->handle, sql);
    return cv_postgres_check(postgres, result, err);
}

/* At this level a statement sees what was committed while the one before waited for a lock. */
bool cv_postgres_begin(cv_postgres *postgres, cv_err *err) {
    return !postgres->writes || PQtransactionStatus(postgres->handle) != PQTRANS_IDLE ||
           cv_postgres_script(postgres, "BEGIN ISOLATION LEVEL READ COMMITTED", err);
}

static bool query(cv_db *db, const char *sql, const char *const *params, cv_db_result *out,
                  cv_err *err) {
    cv_postgres *postgres = (cv_postgres *)db;
    int count = 0;
    while (params && params[count])
        count++;
    if (!cv_postgres_begin(postgres, err))
        return false;
    CV_AUTO(cv_postgres_result)
    result = PQexecParams(postgres->handle, sql, count, NULL, params, NULL, NULL, 0);
    for (int row = 0; out && row < PQntuples(result); row++)
        for (int i = 0; i < PQnfields(result); i++)
            CV_PUSH(out->cells,
                    PQgetisnull(result, row, i)
                        ? NULL
                        : cv_arena_str(&out->arena, cv_str_of(PQgetvalue(result, row, i))));
    return cv_postgres_check(postgres, result, err);
}

static bool commit(cv_db *db, cv_err *err) {
    cv_postgres *postgres = (cv_postgres *)db;
    return PQtransactionStatus(postgres->handle) == PQTRANS_IDLE ||
           cv_postgres_script(postgres, "COMMIT", err);
}

/* Calls one of the pg_try_advisory_ functions. */
static bool try_lock(cv_db *db, const char *kind, uint64_t name, bool *held, cv_err *err) {
    CV_AUTO(cv_db_result) got = {0};
    const char *sql =
        cv_arena_printf(&got.arena, "SELECT pg_try_advisory_%s(%" PRId64 ")", kind, (int64_t)name);
    bool ok = query(db, sql, NULL, &got, err);
    *held = got.cells.count && cv_str_is(cv_str_of(got.cells.at[0]), "t");
    return ok;
}

static bool hold(cv_db *db, uint64_t name, bool *held, cv_err *err) {
    for (cv_nanos deadline = cv_now() + HOLD_WAIT; try_lock(db, "lock", name, held, err);) {
        if (*held || cv_now() > deadline)
            return true;
        usleep(CV_POSTGRES_RETRY_PAUSE / 1000);
    }
    return false;
}

static bool lock(cv_db *db, uint64_t name, bool exclusive, cv_err *err) {
    const char *kind = exclusive ? "xact_lock" : "xact_lock_shared";
    bool held = false;
    if (!try_lock(db, kind, name, &held, err))
        return false;
    return held || (cv_turns_take(db, err) &&
                    cv_db_run(db, err, "SELECT pg_advisory_%s(%" PRId64 ")", kind, (int64_t)name));
}

static cv_loss loss_of(const char *name) {
    cv_str type = cv_str_of(name), scale = type;
    cv_loss loss = {.of_items = cv_str_ends(type, "[]")};
    cv_str base = cv_str_cut(&type, '[');
    cv_str_cut(&scale, ',');
    if (cv_str_is(base, "real"))
        loss.how = CV_ROUNDS_TO_FLOAT;
    else if (cv_str_is(base, "double precision"))
        loss.how = CV_ROUNDS_TO_DOUBLE;
    else if (cv_str_starts(base, "numeric(") && cv_str_to_int(cv_str_cut(&scale, ')'), &loss.scale))
        loss.how = CV_ROUNDS_TO_SCALE;
    else if (cv_str_is(base, "money"))
        loss = (cv_loss){CV_ROUNDS_TO_SCALE, .scale = 2, loss.of_items};
    else if (cv_str_ends(base, " without time zone"))
        loss.how = CV_DROPS_ZONE;
    else if (cv_str_ends(base, " with time zone") || cv_str_is(base, "date"))
        loss.how = CV_MISREADS_UNIX_TIME;
    return loss;
}

static const cv_db_driver driver;

static bool convert(const char *column, cv_sql_type from, cv_sql_type to, cv_buf *out) {
    if (strcmp(driver.types[from], driver.types[to]) == 0)
        return false;
    cv_buf_printf(out, "%s::text::%s", column, driver.types[to]);
    return true;
}

static void disconnect(cv_db *db) {
    cv_postgres *postgres = (cv_postgres *)db;
    PQfinish(postgres->handle);
    cv_buf_drop(&postgres->rows);
    cv_arena_drop(&postgres->arena);
    free(postgres);
}

static const cv_db_driver driver = {
    .max_name_bytes = 63,
    .max_columns = 1600,
    .max_row_bytes = 7800, /* a page, less headers, null flags and culvert's own columns */
    .chunk_bytes = 4 * CV_MIB,
    .refuses_nul = true,
    .system_columns =
        (const char *const[]){"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid", NULL},
    .types = {[CV_SQL_UNTYPED] = "text",
              [CV_SQL_BOOL] = "boolean",
              [CV_SQL_INT] = "bigint",
              [CV_SQL_NUMBER] = "numeric",
              [CV_SQL_JSON] = "json", /* jsonb would sort keys and respell numbers */
              [CV_SQL_TEXT] = "text"},
    .row_number = CV_POSTGRES_ROW_NUMBER,
    .insert_option = "OVERRIDING SYSTEM VALUE",
    .json_elements = "json_array_elements_text",
    .describe =
        "SELECT attname, format_type(atttypid, atttypmod), (attgenerated <> '')::int, "
        "(attnum IN (SELECT refobjsubid FROM pg_depend WHERE refobjid = t.oid AND "
        "refclassid = 'pg_class'::regclass AND classid = 'pg_rewrite'::regclass))::int, NULL, "
        "(WITH RECURSIVE chain(id, modifier, depth) AS (SELECT d.typbasetype, d.typtypmod, 0 "
        "UNION ALL SELECT typbasetype, typtypmod, depth + 1 FROM chain, pg_type "
        "WHERE oid = id AND typtype = 'd') SELECT format_type(id, modifier) FROM chain "
        "WHERE d.typtype = 'd' ORDER BY depth DESC LIMIT 1) "
        "FROM pg_attribute JOIN pg_type d ON d.oid = atttypid, "
        "(SELECT to_regclass(format('%I.%I', $2::text, $1::text))) t(oid) "
        "WHERE attrelid = t.oid AND attnum > 0 AND NOT attisdropped "
        "AND has_table_privilege(t.oid, 'SELECT, INSERT') ORDER BY attnum",
    .list_cascades = "SELECT conrelid::regclass FROM pg_constraint WHERE conrelid <> confrelid "
                     "AND confrelid = to_regclass(format('%I.%I', $2::text, $1::text)) "
                     "AND confdeltype IN ('c', 'n', 'd')", /* CASCADE, SET NULL, SET DEFAULT */
    .query = query,
    .commit = commit,
    .hold = hold,
    .lock = lock,
    .loss_of = loss_of,
    .convert = convert,
    .start = cv_postgres_start,
    .put = cv_postgres_put,
    .finish = cv_postgres_finish,
    .forget = cv_postgres_forget,
    .close = disconnect,
};

static void log_notice(void *log, const char *message) {
    cv_str line = cv_postgres_first_line(message);
    cv_say(log, CV_LOG_DEBUG, "PostgreSQL: %.*s", CV_FMT(line));
}

/* Servers differ in which settings they have. A session idles, or keeps a COPY open, for as long as
 * a source is slow. By default, one whose machine has vanished would keep its locks for hours. */
static const char session_setup[] =
    "SELECT set_config(name, value, false) FROM pg_settings JOIN (VALUES ('jit', 'off'), "
    "('idle_session_timeout', '0'), ('tcp_keepalives_idle', '30'), "
    "('tcp_keepalives_interval', '10'), ('tcp_keepalives_count', '6'), %s) "
    "wanted (name, value) USING (name); SET lock_timeout = %" PRId64;

/* State in a file or in Kafka moves on the word of a commit, so that must be durable. */
static const char writer_settings[] =
    "('statement_timeout', '0'), ('transaction_timeout', '0'), "
    "('idle_in_transaction_session_timeout', '0'), ('work_mem', '32MB'), ('array_nulls', 'on'), "
    "('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'local'))";

/* A value reads the same, whatever the server's or the user's settings are. The cursor is read to
 * its end, so it is planned for that. */
static const char reader_settings[] =
    "('default_transaction_read_only', 'on'), ('TimeZone', 'UTC'), ('DateStyle', 'ISO'), "
    "('IntervalStyle', 'postgres'), ('bytea_output', 'hex'), ('extra_float_digits', '3'), "
    "('cursor_tuple_fraction', '1')";

static bool set_up(cv_postgres *postgres, cv_err *err) {
    PQsetNoticeProcessor(postgres->handle, log_notice, (void *)postgres->db.env->log);
    /* It ends the statement of a run that was killed. Not every server has it. */
    PQclear(PQexec(postgres->handle, "SET client_connection_check_interval = 500"));
    const char *sql = cv_arena_printf(&postgres->arena, session_setup,
                                      postgres->writes ? writer_settings : reader_settings,
                                      CV_DB_LOCK_WAIT / CV_MILLISECOND);
    return cv_postgres_script(postgres, sql, err);
}

/* Takes the schema that is asked for, creating it if need be, or else the user's default. */
static bool choose_schema(cv_postgres *postgres, const char *wanted, cv_err *err) {
    cv_db *db = &postgres->db;
    CV_AUTO(cv_db_result) found = {0};
    if (!wanted) {
        if (!query(db, "SELECT current_schema()", NULL, &found, err))
            return false;
        if (!found.cells.count || !found.cells.at[0])
            return cv_fail(err, "PostgreSQL: this user has no default schema, so set 'schema'");
        db->schema = cv_arena_str(&postgres->arena, cv_str_of(found.cells.at[0]));
        return commit(db, err);
    }
    db->schema = cv_db_fit_name(db, &postgres->arena, cv_str_of(wanted), "");
    return cv_db_lock(db, "", true, err) &&
           query(db, "SELECT 1 FROM pg_namespace WHERE nspname = $1",
                 (const char *[]){db->schema, NULL}, &found, err) &&
           (found.cells.count ||
            cv_db_run(db, err, "CREATE SCHEMA %s", cv_db_quote(&found.arena, db->schema))) &&
           commit(db, err);
}

bool cv_postgres_connect(const cv_db_options *options, const cv_store_env *env, bool writes,
                         cv_postgres **out, cv_err *err) {
    cv_postgres *postgres = CV_NEW(cv_postgres);
    *postgres = (cv_postgres){{&driver, env, .place = "postgresql:"}, .writes = writes};
    if (!cv_postgres_log_in(postgres, options, err) || !set_up(postgres, err) ||
        ((writes || env->reads_back) && !choose_schema(postgres, options->schema, err))) {
        disconnect(&postgres->db);
        return false;
    }
    *out = postgres;
    return true;
}
