/* Lanes with a key write to their table, and so do live ones unless their rows could get ahead of
 * the state. The others write to a stage. */
#include "store/sql/sink.h"

#include "store/sql/evolve.h"
#include "store/sql/graph.h"
#include "store/sql/stage.h"
#include "store/sql/turns.h"

#include <inttypes.h>

typedef struct {
    const cv_lane *lane;
    const char *table;
    bool staged, complete, shares_table;
    cv_loader loader;
    cv_stage stage;
} table_lane;

typedef struct {
    cv_db *db;
    cv_arena arena;
    table_lane *lanes;
    size_t lane_count;
    cv_graph_tables graph;
    const char *claim;
    bool has_columns_book, has_loads_book, has_written;
    cv_buf scratch;
} db_sink;

/* Every call ends here. table may be NULL. */
static bool outcome(db_sink *sink, bool ok, const char *table, cv_err *err) {
    if (ok)
        return true;
    if (!sink->db->broken) {
        if (table)
            cv_err_prefix(err, "table %s", table);
        sink->db->fault = *err;
        sink->db->broken = true;
    }
    *err = sink->db->fault;
    return false;
}

static bool replaces(const table_lane *lane) {
    return lane->staged && lane->lane->mode == CV_REPLACE;
}

static bool check_pair(const db_sink *sink, table_lane *a, table_lane *b, cv_err *err) {
    bool same = strcmp(a->table, b->table) == 0;
    a->shares_table |= same;
    b->shares_table |= same;
    if (!same && sink->db->driver->folds_case && cv_str_is_nocase(cv_str_of(a->table), b->table))
        return cv_fail(err, "the tables %s and %s are one to this database; give one another name",
                       a->table, b->table);
    if (same && replaces(a) != replaces(b))
        return cv_fail(err,
                       "the streams %s and %s share the table %s, but one would replace the rows "
                       "of the other; give both a key",
                       a->lane->stream, b->lane->stream, a->table);
    return true;
}

static bool check_replace(cv_db *db, const char *table, cv_err *err) {
    CV_AUTO(cv_db_result) columns = {0};
    CV_AUTO(cv_db_result) cascades = {0};
    const char *params[] = {table, db->schema, NULL};
    if (db->env->keep_existing && !cv_db_describe(db, table, &columns, err))
        return false;
    if (columns.cells.count)
        return cv_fail(err, "the table %s exists, and a run with --limit does not replace it",
                       table);
    if (db->driver->list_cascades &&
        !db->driver->query(db, db->driver->list_cascades, params, &cascades, err))
        return false;
    if (cascades.cells.count)
        return cv_fail(err,
                       "replacing the rows of %s would change the table %s, by its foreign key's "
                       "ON DELETE; give the stream a key",
                       table, cascades.cells.at[0]);
    return db->driver->commit(db, err);
}

static bool check_lane(db_sink *sink, table_lane *lane, cv_err *err) {
    if (cv_str_starts_nocase(cv_str_of(lane->table), CV_BOOK_PREFIX))
        return cv_fail(err, "the table %s has a name that culvert keeps for its own", lane->table);
    for (table_lane *other = sink->lanes; other < lane; other++)
        if (!check_pair(sink, other, lane, err))
            return false;
    return !replaces(lane) || check_replace(sink->db, lane->table, err);
}

bool cv_db_sink_open(cv_db *db, const cv_db_options *options, const cv_lane *lanes,
                     size_t lane_count, void **out, cv_err *err) {
    db_sink *sink = CV_NEW(db_sink);
    sink->db = db;
    cv_turns_join(db);
    sink->lanes = CV_ARENA_ARRAY(&sink->arena, table_lane, lane_count);
    sink->lane_count = lane_count;
    cv_graph_tables_init(&sink->graph, db);
    for (size_t i = 0; i < lane_count; i++) {
        const cv_lane *given = &lanes[i];
        table_lane *lane = &sink->lanes[i];
        lane->lane = given;
        lane->table = given->graph
                          ? "nodes"
                          : cv_db_table_for(db, &sink->arena, options->table, given->stream);
        lane->staged = !given->graph && !given->key.count && given->mode != CV_LIVE;
        lane->loader.layout = (cv_layout){db, lane->table, given->key};
        lane->stage = (cv_stage){&lane->loader, {db, lane->table}};
        if (!check_lane(sink, lane, err)) {
            cv_db_sink_close(sink);
            return false;
        }
    }
    *out = sink;
    return true;
}

static bool hold(db_sink *sink, uint64_t id, const char *what, const char *name, cv_err *err) {
    bool held = false;
    return sink->db->driver->hold(sink->db, id, &held, err) &&
           (held ||
            cv_fail(err, "another run has locked the %s '%s' in this database", what, name));
}

bool cv_db_sink_claim(void *self, const char *name, cv_buf *state, cv_err *err) {
    db_sink *sink = self;
    sink->claim = cv_arena_str(&sink->arena, cv_str_of(name));
    bool ok = hold(sink, cv_db_name_id(sink->db, "state", name), "state", name, err) &&
              cv_book_create(sink->db, CV_BOOK_STATE, err) &&
              cv_book_get(sink->db, CV_BOOK_STATE, name, state, err);
    return outcome(sink, ok, NULL, err);
}

static bool settle(db_sink *sink, cv_err *err) {
    if (sink->db->broken)
        return outcome(sink, false, NULL, err);
    for (size_t i = 0; i < sink->lane_count; i++)
        if (!cv_loader_settle(&sink->lanes[i].loader, err))
            return outcome(sink, false, sink->lanes[i].table, err);
    return outcome(sink, cv_graph_tables_settle(&sink->graph, err), NULL, err);
}

static bool create_book(db_sink *sink, const char *book, bool *exists, cv_err *err) {
    return *exists = *exists || cv_book_create(sink->db, book, err);
}

/* A stage has the same name in each run of a pipeline, so an abandoned one is cleared away. */
static bool name_stage(db_sink *sink, table_lane *lane, cv_err *err) {
    if (lane->loader.layout.name != lane->table)
        return true;
    uint64_t id =
        cv_hash(cv_str_of(sink->claim), cv_db_name_id(sink->db, lane->lane->stream, lane->table));
    lane->loader.layout.name =
        cv_arena_printf(&sink->arena, CV_BOOK_PREFIX "stage_%016" PRIx64, id);
    return sink->claim || hold(sink, id, "stream", lane->lane->stream, err);
}

static bool begin_lane(db_sink *sink, table_lane *lane, yyjson_val *mark, bool *lost, cv_err *err) {
    /* With no state to commit, a row that is upserted early does no harm. */
    bool shared = sink->db->driver->lock && !sink->claim && lane->lane->mode == CV_LIVE;
    lane->complete = false;
    if (lane->lane->graph)
        return cv_graph_tables_begin(&sink->graph, shared, err);
    lane->loader.shared = shared && lane->lane->key.count;
    if (!lane->staged)
        return cv_layout_load(&lane->loader.layout, err);
    if (!name_stage(sink, lane, err) || !cv_layout_load(&lane->loader.layout, err) ||
        !cv_stage_begin(&lane->stage, mark, lost, err))
        return false;
    if (mark && lane->stage.published && lane->shares_table && replaces(lane))
        *lost = true; /* the other lanes may replace the table again */
    return true;
}

bool cv_db_sink_begin(void *self, size_t index, yyjson_val *mark, bool *lost, cv_err *err) {
    db_sink *sink = self;
    table_lane *lane = &sink->lanes[index];
    const cv_lane *given = lane->lane;
    lane->staged |= !given->graph && !given->key.count && given->state_is_elsewhere;
    lane->loader.layout.numbered = lane->staged;
    bool ok = settle(sink, err) &&
              create_book(sink, CV_BOOK_COLUMNS, &sink->has_columns_book, err) &&
              (!lane->staged || create_book(sink, CV_BOOK_LOADS, &sink->has_loads_book, err)) &&
              begin_lane(sink, lane, mark, lost, err) &&
              (sink->has_written || sink->db->driver->commit(sink->db, err));
    return outcome(sink, ok, lane->table, err);
}

static bool write_lane(db_sink *sink, table_lane *lane, const cv_batch *batch, cv_err *err) {
    if (lane->lane->graph)
        return cv_graph_tables_write(&sink->graph, lane->lane, batch, err);
    if (lane->stage.published && batch->records.count &&
        !(settle(sink, err) && begin_lane(sink, lane, NULL, NULL, err)))
        return false;
    for (size_t i = 0; i < batch->records.count; i++)
        cv_loader_add(&lane->loader, lane->lane, cv_batch_json(batch, i, &sink->scratch));
    return cv_loader_send(&lane->loader, err);
}

bool cv_db_sink_write(void *self, size_t index, const cv_batch *batch, cv_err *err) {
    db_sink *sink = self;
    table_lane *lane = &sink->lanes[index];
    sink->has_written = true;
    return outcome(sink, !sink->db->broken && write_lane(sink, lane, batch, err), lane->table, err);
}

bool cv_db_sink_sync(void *self, cv_err *err) {
    return settle(self, err);
}

void cv_db_sink_mark(void *self, size_t index, cv_buf *out) {
    const table_lane *lane = &((db_sink *)self)->lanes[index];
    if (lane->staged)
        cv_stage_mark(&lane->stage, out);
    else
        cv_buf_adds(out, "{}");
}

static bool settle_types(db_sink *sink, cv_err *err) {
    for (table_lane *lane = sink->lanes; lane < sink->lanes + sink->lane_count; lane++)
        if (!lane->staged && !cv_evolve_settle(&lane->loader.layout, err))
            return outcome(sink, false, lane->table, err);
    return true;
}

bool cv_db_sink_commit(void *self, cv_str state, cv_err *err) {
    db_sink *sink = self;
    bool ok = settle(sink, err) && settle_types(sink, err) &&
              (!sink->claim || cv_book_put(sink->db, CV_BOOK_STATE, sink->claim, state, err)) &&
              sink->db->driver->commit(sink->db, err);
    return outcome(sink, ok, NULL, err);
}

/* A stream that had no records still gets its table, where the key gives that a column. */
static bool create_empty(cv_layout *layout, cv_err *err) {
    if (layout->exists || !layout->key.count)
        return true;
    CV_AUTO(cv_columns) wanted = {0};
    for (size_t i = 0; i < layout->key.count; i++)
        cv_row_want(&wanted, cv_str_of(layout->key.at[i]), 0);
    return cv_evolve(layout, &wanted, err);
}

/* Of the lanes that replace one table, all must be complete, and only the first empties it. */
static bool publish_lane(db_sink *sink, table_lane *lane, cv_err *err) {
    if (!lane->staged)
        return lane->lane->graph || lane->lane->mode == CV_LIVE ||
               create_empty(&lane->loader.layout, err);
    bool replace = replaces(lane);
    for (size_t i = 0; replaces(lane) && i < sink->lane_count; i++) {
        const table_lane *other = &sink->lanes[i];
        if (strcmp(other->table, lane->table) != 0)
            continue;
        if (!other->complete)
            return true;
        replace &= other >= lane;
    }
    return cv_stage_publish(&lane->stage, replace, err);
}

bool cv_db_sink_publish(void *self, const bool *complete, cv_err *err) {
    db_sink *sink = self;
    if (!settle(sink, err))
        return false;
    sink->has_written = true;
    for (size_t i = 0; i < sink->lane_count; i++)
        sink->lanes[i].complete |= complete[i];
    for (size_t i = 0; i < sink->lane_count; i++)
        if (sink->lanes[i].complete && !publish_lane(sink, &sink->lanes[i], err))
            return outcome(sink, false, sink->lanes[i].table, err);
    return true;
}

void cv_db_sink_close(void *self) {
    db_sink *sink = self;
    for (size_t i = 0; i < sink->lane_count; i++) {
        cv_loader_drop(&sink->lanes[i].loader);
        cv_layout_drop(&sink->lanes[i].stage.target);
    }
    cv_graph_tables_drop(&sink->graph);
    cv_turns_leave(sink->db);
    sink->db->driver->close(sink->db);
    cv_buf_drop(&sink->scratch);
    cv_arena_drop(&sink->arena);
    free(sink);
}
