/* The SQLite store: sqlite:PATH. */
#include "store/sql/sink.h"
#include "store/sqlite/connection.h"

static bool claims(cv_str url) {
    return cv_str_starts(url, "sqlite:");
}

static bool prepare(cv_decoder *d, const cv_node *node, cv_store *store, cv_err *err) {
    cv_str path = cv_str_of(cv_sqlite_path(((cv_db_options *)store->options)->url));
    /* SQLite would take either for a database that vanishes with the run. */
    if (!store->is_source && (!path.len || cv_str_is(path, ":memory:")))
        return cv_fail_at(err, node->pos, "sqlite: needs the path of a file, as in sqlite:out.db");
    return cv_db_prepare(d, node, store, err);
}

static bool open_sink(const void *options, const cv_store_env *env, const cv_lane *lanes,
                      size_t lane_count, void **sink, cv_err *err) {
    cv_sqlite *sqlite = NULL;
    return cv_sqlite_connect(options, env, true, &sqlite, err) &&
           cv_db_sink_open(&sqlite->db, options, lanes, lane_count, sink, err);
}

static const cv_field fields[] = {CV_DB_FIELDS, {0}};
static const cv_sink_type sink = CV_DB_SINK(open_sink);

const cv_store_type cv_sqlite_store = {
    .name = "sqlite",
    .claims = claims,
    .fields = fields,
    .options_size = sizeof(cv_db_options),
    .prepare = prepare,
    .sink = &sink,
    .source = &cv_sqlite_source,
};
