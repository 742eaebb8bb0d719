#include "store/sql/reader.h"

const char *cv_reader_query(cv_reader *reader, const cv_db_options *options) {
    if (options->query)
        return options->query;
    cv_db *db = reader->db;
    const char *schema = options->schema, *table = options->table;
    if (db->env->reads_back) {
        CV_AUTO(cv_db_result) found = {0};
        cv_err ignored; /* the query will meet the same fault, and report it */
        schema = db->schema;
        table = cv_db_table_for(db, &reader->arena, table, db->env->reads_back);
        if (cv_db_describe(db, table, &found, &ignored) && !found.cells.count)
            return "SELECT 1 WHERE false"; /* the first record makes the table */
    }
    return cv_arena_printf(&reader->arena, "SELECT * FROM %s",
                           cv_db_table(&reader->arena, schema, table));
}

static bool load_origin(cv_reader *reader, cv_origin origin, cv_err *err) {
    cv_db *db = reader->db;
    if (cv_str_is(cv_str_of(reader->origin.name), origin.table) &&
        cv_str_eq(cv_str_of(db->schema), cv_str_of(origin.schema)))
        return true;
    cv_layout_drop(&reader->origin);
    db->schema = origin.schema ? cv_arena_str(&reader->arena, cv_str_of(origin.schema)) : NULL;
    reader->origin = (cv_layout){db, cv_arena_str(&reader->arena, cv_str_of(origin.table))};
    CV_AUTO(cv_db_result) book = {0};
    return cv_db_describe(db, CV_BOOK_COLUMNS, &book, err) &&
           (!book.cells.count || cv_layout_load(&reader->origin, err));
}

static const cv_column *find_written(const cv_layout *layout, const char *name) {
    for (size_t i = 0; i < layout->columns.list.count; i++)
        if (strcmp(layout->columns.list.at[i].name, name) == 0)
            return &layout->columns.list.at[i];
    return NULL;
}

/* A join can give two columns one name, and a record must not have a key twice. */
static cv_str new_key(cv_reader *reader, cv_str wanted) {
    CV_AUTO(cv_buf) name = {0};
    CV_AUTO(cv_buf) key = {0};
    cv_buf_add(&name, wanted);
    for (size_t n = 2; cv_table_find(&reader->keys, cv_hash(cv_buf_str(&name), 0)); n++) {
        name.len = wanted.len;
        cv_buf_printf(&name, "_%zu", n);
    }
    cv_table_put(&reader->keys, cv_hash(cv_buf_str(&name), 0), reader->columns.count);
    cv_json_write_key(&key, cv_buf_str(&name));
    return (cv_str){cv_arena_str(&reader->arena, cv_buf_str(&key)), key.len};
}

bool cv_reader_add_column(cv_reader *reader, const char *name, cv_origin origin, cv_err *err) {
    if (origin.table && !load_origin(reader, origin, err))
        return false;
    const cv_column *written = origin.table ? find_written(&reader->origin, origin.column) : NULL;
    bool as_written = written && strcmp(name, written->name) == 0;
    cv_reader_column column = {.is_extra = as_written && written->is_extra};
    column.key = new_key(reader, as_written && !column.is_extra ? written->field : cv_str_of(name));
    /* In the user's column, a number or a boolean has become what the column's type says. */
    if (written && (written->own || written->kinds == CV_KIND_NESTED))
        column.kinds = written->kinds;
    CV_PUSH(reader->columns, column);
    return true;
}

void cv_reader_note_spills(cv_reader *reader, cv_str extra) {
    cv_err ignored;
    if (!extra.ptr || !cv_json_parse(&reader->json, extra, &ignored))
        return;
    yyjson_obj_iter fields = yyjson_obj_iter_with(reader->json.root);
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&fields));) {
        const uint64_t *column = cv_table_find(&reader->keys, cv_hash(cv_json_str(key), 0));
        if (column)
            reader->columns.at[*column].spilled = true;
    }
}

void cv_reader_key(const cv_reader *reader, size_t column, cv_buf *out) {
    cv_json_write_comma(out);
    cv_buf_add(out, reader->columns.at[column].key);
}

static void spread_extra(yyjson_val *extra, cv_buf *out) {
    yyjson_obj_iter fields = yyjson_obj_iter_with(extra);
    for (yyjson_val *key; (key = yyjson_obj_iter_next(&fields));) {
        cv_json_write_key(out, cv_json_str(key));
        cv_json_write(out, yyjson_obj_iter_get_val(key));
    }
}

bool cv_reader_field(cv_reader *reader, size_t column, cv_str text, bool is_json, cv_buf *out) {
    cv_reader_column *about = &reader->columns.at[column];
    if (about->spilled && !text.ptr) {
        about->spilled = false;
        return true;
    }
    cv_err ignored;
    is_json = text.ptr && (is_json || cv_kinds_imply_json(about->kinds, text)) &&
              cv_json_parse(&reader->json, text, &ignored);
    if (about->is_extra && (!text.ptr || (is_json && yyjson_is_obj(reader->json.root)))) {
        spread_extra(is_json ? reader->json.root : NULL, out);
        return true;
    }
    cv_reader_key(reader, column, out);
    if (!text.ptr || is_json) {
        cv_json_write(out, is_json ? reader->json.root : NULL);
    } else if (!cv_json_write_if_utf8(out, text)) {
        cv_json_write_string(out, text);
        return false;
    }
    return true;
}

void cv_reader_drop(cv_reader *reader) {
    free(reader->columns.at);
    cv_layout_drop(&reader->origin);
    cv_table_drop(&reader->keys);
    cv_json_drop(&reader->json);
    cv_arena_drop(&reader->arena);
}
