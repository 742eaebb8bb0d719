#include "store/sql/layout.h"

cv_column *cv_columns_find(const cv_columns *columns, cv_str field) {
    const uint64_t *at;
    for (uint64_t seed = 0; (at = cv_table_find(&columns->by_field, cv_hash(field, seed))); seed++)
        if (cv_str_eq(columns->list.at[*at].field, field))
            return &columns->list.at[*at];
    return NULL;
}

cv_column *cv_columns_add(cv_columns *columns, cv_column column) {
    size_t at = columns->list.count;
    CV_PUSH(columns->list, column);
    if (column.is_extra) {
        columns->has_extra = true;
        columns->extra = at;
    } else {
        uint64_t seed = 0;
        while (cv_table_find(&columns->by_field, cv_hash(column.field, seed)))
            seed++;
        cv_table_put(&columns->by_field, cv_hash(column.field, seed), at);
    }
    return &columns->list.at[at];
}

cv_column *cv_columns_match(const cv_columns *columns, const cv_column *like) {
    if (!like->is_extra)
        return cv_columns_find(columns, like->field);
    return columns->has_extra ? &columns->list.at[columns->extra] : NULL;
}

void cv_columns_drop(cv_columns *columns) {
    free(columns->list.at);
    cv_table_drop(&columns->by_field);
    cv_arena_drop(&columns->arena);
    *columns = (cv_columns){0};
}

/* The spelling that all the names which the database takes for this one have in common. */
static const char *canonical(const cv_db *db, cv_arena *arena, const char *name) {
    return db->driver->folds_case ? cv_db_fold(arena, cv_str_of(name)) : name;
}

static bool take_name(cv_layout *layout, const char *name) {
    name = canonical(layout->db, &layout->columns.arena, name);
    return cv_table_put(&layout->names, cv_hash(cv_str_of(name), 0), 0);
}

const char *cv_layout_new_name(cv_layout *layout, cv_str wanted) {
    cv_arena *arena = &layout->columns.arena;
    const char *name = cv_db_fit_name(layout->db, arena, wanted, "");
    for (size_t n = 2; !take_name(layout, name); n++)
        name = cv_db_fit_name(layout->db, arena, wanted, cv_arena_printf(arena, "_%zu", n));
    return name;
}

static void forget_columns(cv_layout *layout) {
    cv_columns_drop(&layout->columns);
    cv_columns_drop(&layout->spare);
    cv_table_drop(&layout->names);
    layout->is_lossy = false;
}

/* described is a row of the driver's describe, and noted is what the book says of it, or NULL. */
static void add_described(cv_layout *layout, const char *const *described, yyjson_val *noted) {
    const cv_db_driver *driver = layout->db->driver;
    cv_arena *arena = &layout->columns.arena;
    const char *name = cv_arena_str(arena, cv_str_of(described[0]));
    bool is_computed = *described[2] == '1', is_pinned = *described[3] == '1';
    if (!take_name(layout, name) || is_computed)
        return;
    cv_column column = {.field = cv_str_of(canonical(layout->db, arena, name)),
                        .name = name,
                        .quoted = cv_db_quote(arena, name),
                        .type = cv_arena_str(arena, cv_str_of(described[1]))};
    if (!noted) {
        cv_columns_add(&layout->spare, column);
        return;
    }
    yyjson_val *field = yyjson_obj_get(noted, "field"), *type = yyjson_obj_get(noted, "type");
    int64_t kinds = 0;
    cv_str_to_int(cv_json_str(yyjson_obj_get(noted, "kinds")), &kinds);
    column.field = (cv_str){cv_arena_str(arena, cv_json_str(field)), cv_json_str(field).len};
    column.is_extra = !field;
    column.own = type && cv_str_is(cv_json_str(type), column.type);
    bool stays_text =
        is_pinned && column.own && strcmp(column.type, driver->types[CV_SQL_TEXT]) == 0;
    column.kinds = (cv_kinds)kinds | (stays_text ? CV_KIND_TEXT : 0);
    column.base_type = described[5] ? cv_arena_str(arena, cv_str_of(described[5])) : column.type;
    column.loss = driver->loss_of(column.base_type);
    layout->is_lossy |= column.loss.how != CV_KEEPS_ALL;
    cv_columns_add(&layout->columns, column);
}

static bool read_entry(const cv_layout *layout, cv_buf *out, cv_err *err) {
    CV_AUTO(cv_arena) arena = {0};
    out->len = 0;
    return cv_book_get(layout->db, CV_BOOK_COLUMNS, canonical(layout->db, &arena, layout->name),
                       out, err);
}

bool cv_layout_load(cv_layout *layout, cv_err *err) {
    const cv_db_driver *driver = layout->db->driver;
    CV_AUTO(cv_db_result) described = {0};
    CV_AUTO(cv_json) entry = {0};
    if (!cv_db_describe(layout->db, layout->name, &described, err) ||
        !read_entry(layout, &layout->entry, err))
        return false;
    if (layout->entry.len && !cv_json_parse(&entry, cv_buf_str(&layout->entry), err))
        return cv_wrap(err, "'%s' in " CV_BOOK_COLUMNS " is damaged", layout->name);

    forget_columns(layout);
    layout->edition++;
    layout->exists = described.cells.count > 0;
    layout->table = cv_db_table(&layout->columns.arena, layout->db->schema, layout->name);
    layout->any_type = cv_arena_str(&layout->columns.arena,
                                    cv_str_of(layout->exists ? described.cells.at[4] : NULL));
    take_name(layout, driver->row_number);
    for (const char *const *name = driver->system_columns; *name; name++)
        take_name(layout, *name);
    yyjson_obj_iter notes = yyjson_obj_iter_with(entry.root);
    for (size_t i = 0; i < described.cells.count; i += CV_DB_DESCRIBE_WIDTH)
        add_described(layout, &described.cells.at[i],
                      yyjson_obj_iter_get(&notes, described.cells.at[i]));
    return true;
}

bool cv_layout_refresh(cv_layout *layout, bool exclusive, cv_err *err) {
    CV_AUTO(cv_buf) entry = {0};
    if (!cv_db_lock(layout->db, layout->name, exclusive, err) || !read_entry(layout, &entry, err))
        return false;
    return cv_str_eq(cv_buf_str(&entry), cv_buf_str(&layout->entry)) || cv_layout_load(layout, err);
}

bool cv_layout_save(const cv_layout *layout, const char *name, cv_err *err) {
    CV_AUTO(cv_arena) arena = {0};
    CV_AUTO(cv_buf) entry = {0};
    cv_buf_addc(&entry, '{');
    for (size_t i = 0; i < layout->columns.list.count; i++) {
        const cv_column *column = &layout->columns.list.at[i];
        cv_json_write_key(&entry, cv_str_of(column->name));
        cv_buf_printf(&entry, "{\"kinds\":%u", column->kinds);
        if (!column->is_extra) {
            cv_json_write_key(&entry, CV_STR("field"));
            cv_json_write_string(&entry, column->field);
        }
        if (column->own)
            cv_buf_printf(&entry, ",\"type\":\"%s\"", column->type);
        cv_buf_addc(&entry, '}');
    }
    cv_buf_addc(&entry, '}');
    return cv_book_put(layout->db, CV_BOOK_COLUMNS, canonical(layout->db, &arena, name),
                       cv_buf_str(&entry), err);
}

bool cv_layout_remove(cv_layout *layout, cv_err *err) {
    return cv_db_run(layout->db, err, "DROP TABLE IF EXISTS %s", layout->table) &&
           cv_book_put(layout->db, CV_BOOK_COLUMNS, layout->name, CV_STR(""), err) &&
           cv_layout_load(layout, err);
}

void cv_layout_drop(cv_layout *layout) {
    forget_columns(layout);
    cv_buf_drop(&layout->entry);
}

void cv_layout_list(const cv_layout *layout, cv_buf *out) {
    for (size_t i = 0; i < layout->columns.list.count; i++)
        cv_buf_printf(out, "%s%s", i ? ", " : "", layout->columns.list.at[i].quoted);
}

void cv_layout_list_key(const cv_layout *layout, cv_buf *out) {
    for (size_t i = 0; i < layout->key.count; i++)
        cv_buf_printf(out, "%s%s", i ? ", " : "",
                      cv_columns_find(&layout->columns, cv_str_of(layout->key.at[i]))->quoted);
}

bool cv_layout_is_key(const cv_layout *layout, const cv_column *column) {
    for (size_t i = 0; i < layout->key.count; i++)
        if (!column->is_extra && cv_str_is(column->field, layout->key.at[i]))
            return true;
    return false;
}

void cv_layout_on_conflict(const cv_layout *layout, cv_buf *out) {
    cv_buf_adds(out, " ON CONFLICT (");
    cv_layout_list_key(layout, out);
    size_t set = 0;
    for (size_t i = 0; i < layout->columns.list.count; i++) {
        const cv_column *column = &layout->columns.list.at[i];
        if (!cv_layout_is_key(layout, column))
            cv_buf_printf(out, "%s%s = excluded.%s", set++ ? ", " : ") DO UPDATE SET ",
                          column->quoted, column->quoted);
    }
    if (!set)
        cv_buf_adds(out, ") DO NOTHING");
}
