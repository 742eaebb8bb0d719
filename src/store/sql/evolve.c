#include "store/sql/evolve.h"

#include <inttypes.h>

/* Columns that stay free for the extra column and the row number. */
enum { KEPT_COLUMNS = 2 };

typedef struct {
    cv_layout *layout;
    cv_buf retypes, rewrites; /* of ALTER TABLE and of UPDATE: one pass over the rows does all */
    size_t width;             /* the columns that the table has, or will have */
    bool is_lazy, changed;
} evolution;

static void evolution_drop(evolution *e) {
    cv_buf_drop(&e->retypes);
    cv_buf_drop(&e->rewrites);
}

static bool is_unsettled(const cv_db_driver *driver, const cv_column *column) {
    return column->own && strcmp(column->type, driver->types[cv_kinds_type(column->kinds)]) != 0;
}

static void widen(evolution *e, cv_column *column, cv_kinds more) {
    const cv_db_driver *driver = e->layout->db->driver;
    cv_sql_type from = is_unsettled(driver, column) ? CV_SQL_UNTYPED : cv_kinds_type(column->kinds);
    e->changed |= (more & ~column->kinds) != 0;
    column->kinds |= more;
    cv_sql_type to = cv_kinds_type(column->kinds);
    bool waits = e->is_lazy && from == CV_SQL_UNTYPED && !cv_layout_is_key(e->layout, column);
    CV_AUTO(cv_buf) value = {0};
    if (!column->own || waits || !driver->convert(column->quoted, from, to, &value))
        return;
    e->changed = true;
    if (strcmp(column->type, driver->types[to]) == 0)
        cv_buf_printf(&e->rewrites, ", %s = %s", column->quoted, cv_buf_cstr(&value));
    else
        cv_buf_printf(&e->retypes, ", ALTER COLUMN %s TYPE %s USING %s", column->quoted,
                      driver->types[to], cv_buf_cstr(&value));
    column->type = driver->types[to];
}

/* Gives the field the user's column of that name, if there is one that no other field has. */
static bool adopt(evolution *e, const cv_column *want, cv_str name) {
    cv_layout *layout = e->layout;
    cv_column *spare = want->is_extra ? NULL : cv_columns_find(&layout->spare, name);
    if (!spare || !spare->name)
        return false;
    cv_columns_add(&layout->columns,
                   (cv_column){want->field, want->kinds, spare->name, spare->quoted, spare->type});
    spare->name = NULL;
    e->changed = true;
    return true;
}

/* Finds the wanted fields their places among the columns that the table has. */
static void use_existing(evolution *e, const cv_columns *wanted) {
    cv_columns *columns = &e->layout->columns;
    for (size_t i = 0; i < wanted->list.count; i++) {
        const cv_column *want = &wanted->list.at[i];
        cv_column *column = cv_columns_match(columns, want);
        if (column)
            widen(e, column, want->kinds);
        else
            adopt(e, want, want->field);
    }
    /* Users seldom quote names, so theirs tend to be in lower case. */
    for (size_t i = 0; e->layout->spare.list.count && i < wanted->list.count; i++) {
        const cv_column *want = &wanted->list.at[i];
        if (!cv_columns_match(columns, want))
            adopt(e, want, (cv_str){cv_db_fold(&columns->arena, want->field), want->field.len});
    }
}

static void add_column(evolution *e, cv_column want) {
    cv_layout *layout = e->layout;
    const char *name =
        cv_layout_new_name(layout, want.is_extra ? CV_STR(CV_EXTRA_COLUMN) : want.field);
    cv_columns_add(&layout->columns,
                   (cv_column){want.field, want.kinds, name,
                               cv_db_quote(&layout->columns.arena, name),
                               layout->db->driver->types[cv_kinds_type(want.kinds)], .own = true,
                               .is_extra = want.is_extra});
    e->width++;
    e->changed = true;
}

/* Once a table has the extra column it gets no more, so that a field stays where it first went. */
static void add_missing(evolution *e, const cv_columns *wanted) {
    cv_layout *layout = e->layout;
    size_t most = layout->db->driver->max_columns - KEPT_COLUMNS;
    bool overflows = wanted->has_extra;
    size_t keys_to_come = layout->key.count;
    for (size_t i = 0; i < wanted->list.count; i++) {
        const cv_column *want = &wanted->list.at[i];
        bool is_key = cv_layout_is_key(layout, want);
        keys_to_come -= is_key;
        if (want->is_extra || cv_columns_match(&layout->columns, want))
            continue;
        if (is_key || (!layout->columns.has_extra && e->width + keys_to_come < most))
            add_column(e, *want);
        else
            overflows = true;
    }
    if (overflows && !layout->columns.has_extra)
        add_column(e, (cv_column){.kinds = CV_KIND_NESTED, .is_extra = true});
}

static void define(const cv_columns *columns, cv_buf *out) {
    for (size_t i = 0; i < columns->list.count; i++) {
        const cv_column *column = &columns->list.at[i];
        cv_buf_printf(out, "%s%s%s%s", out->len ? ", " : "", column->quoted,
                      *column->type ? " " : "", column->type);
    }
}

static bool create(cv_layout *layout, const cv_layout *model, cv_err *err) {
    const cv_db_driver *driver = layout->db->driver;
    CV_AUTO(cv_buf) parts = {0};
    if (layout->numbered && !driver->row_number_is_built_in)
        cv_buf_printf(&parts, "%s bigint", driver->row_number);
    define(&model->columns, &parts);
    define(&model->spare, &parts);
    if (layout->key.count) {
        cv_buf_adds(&parts, ", PRIMARY KEY (");
        cv_layout_list_key(layout, &parts);
        cv_buf_addc(&parts, ')');
    }
    layout->created = true;
    return cv_db_run(layout->db, err, "CREATE TABLE %s (%s)", layout->table, cv_buf_cstr(&parts));
}

static bool alter(evolution *e, size_t first_new, cv_err *err) {
    cv_layout *layout = e->layout;
    cv_db *db = layout->db;
    if (e->retypes.len &&
        !cv_db_run(db, err, "ALTER TABLE %s%s", layout->table, cv_buf_cstr(&e->retypes) + 1))
        return cv_wrap(err, "widening a column (if a view or index is in the way, drop it, run "
                            "again, and create it anew)");
    if (e->rewrites.len &&
        !cv_db_run(db, err, "UPDATE %s SET%s", layout->table, cv_buf_cstr(&e->rewrites) + 1))
        return cv_wrap(err, "widening a column");
    for (size_t i = first_new; i < layout->columns.list.count; i++) {
        const cv_column *column = &layout->columns.list.at[i];
        if (!cv_db_run(db, err, "ALTER TABLE %s ADD COLUMN %s %s", layout->table, column->quoted,
                       *column->type ? column->type : layout->any_type))
            return cv_wrap(err, "adding the column %s", column->quoted);
    }
    return true;
}

/* Only the database knows which indexes will do for an upsert, so it is asked to plan one. */
static bool index_key(cv_layout *layout, cv_err *err) {
    cv_db *db = layout->db;
    CV_AUTO(cv_buf) list = {0};
    cv_layout_list_key(layout, &list);
    const char *key = cv_buf_cstr(&list), *table = layout->table;
    if (!cv_db_run(db, err, "SAVEPOINT probe"))
        return false;
    bool indexed = cv_db_run(
        db, err,
        "EXPLAIN INSERT INTO %s (%s) %s SELECT %s FROM %s WHERE true ON CONFLICT (%s) DO NOTHING",
        table, key, db->driver->insert_option, key, table, key);
    if (!cv_db_run(db, err, "ROLLBACK TO probe") || !cv_db_run(db, err, "RELEASE probe"))
        return false;
    return indexed ||
           cv_db_run(db, err, "CREATE UNIQUE INDEX " CV_BOOK_PREFIX "key_%016" PRIx64 " ON %s (%s)",
                     cv_db_name_id(db, key, layout->name), table, key) ||
           cv_wrap(err, "making the key (%s) unique", key);
}

static bool evolve(cv_layout *layout, const cv_columns *wanted, bool is_lazy, cv_err *err) {
    if (!cv_db_lock(layout->db, layout->name, true, err) || !cv_layout_load(layout, err))
        return false;
    size_t width = layout->columns.list.count + layout->spare.list.count;
    CV_AUTO(evolution) e = {layout, .width = width, .is_lazy = is_lazy};
    use_existing(&e, wanted);
    for (size_t i = 0; i < layout->columns.list.count; i++)
        widen(&e, &layout->columns.list.at[i], 0);
    size_t first_new = layout->columns.list.count;
    add_missing(&e, wanted);
    if (!(layout->exists ? alter(&e, first_new, err) : create(layout, layout, err)))
        return false;
    if (layout->exists && layout->key.count && !layout->evolved && !index_key(layout, err))
        return false;
    layout->evolved = true;
    return !e.changed || (cv_layout_save(layout, layout->name, err) && cv_layout_load(layout, err));
}

bool cv_evolve(cv_layout *layout, const cv_columns *wanted, cv_err *err) {
    return evolve(layout, wanted, false, err);
}

bool cv_evolve_lazily(cv_layout *layout, const cv_columns *wanted, cv_err *err) {
    return evolve(layout, wanted, true, err);
}

bool cv_evolve_settle(cv_layout *layout, cv_err *err) {
    for (size_t i = 0; i < layout->columns.list.count; i++)
        if (is_unsettled(layout->db->driver, &layout->columns.list.at[i]))
            return cv_evolve(layout, &(cv_columns){0}, err);
    return true;
}

bool cv_evolve_from(cv_layout *layout, const cv_layout *model, cv_err *err) {
    return create(layout, model, err) && cv_layout_save(model, layout->name, err) &&
           cv_layout_load(layout, err);
}
