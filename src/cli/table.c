#include "cli/table.h"

#include "codec/json.h"

enum { WIDEST_COLUMN = 32, NARROWEST_COLUMN = 8, MOST_COLUMNS = 200, GAP = 2 };

typedef struct {
    cv_str name; /* with no ptr, the column of records that are no objects */
    size_t width;
} column;

typedef struct {
    const cv_secrets *secrets;
    cv_json *rows;
    size_t row_count;
    column columns[MOST_COLUMNS];
    size_t column_count;
    cv_buf raw, cell;
} table;

static void add_column(table *t, cv_str name) {
    for (size_t i = 0; i < t->column_count; i++)
        if (!t->columns[i].name.ptr == !name.ptr && cv_str_eq(t->columns[i].name, name))
            return;
    if (t->column_count < MOST_COLUMNS)
        t->columns[t->column_count++] = (column){name};
}

/* Row 0 is the heading. Valid until the next call. */
static cv_str cell_at(table *t, size_t row, const column *c) {
    yyjson_val *record = row ? t->rows[row - 1].root : NULL;
    yyjson_val *value = c->name.ptr             ? cv_json_get(record, c->name)
                        : yyjson_is_obj(record) ? NULL
                                                : record;
    t->raw.len = t->cell.len = 0;
    if (row == 0)
        cv_buf_add(&t->raw, c->name.ptr ? c->name : CV_STR("value"));
    else if (yyjson_is_str(value))
        cv_buf_add(&t->raw, cv_json_str(value));
    else if (value)
        cv_json_write(&t->raw, value);
    cv_secrets_mask(t->secrets, cv_str_upto(cv_buf_str(&t->raw), 16 * CV_KIB), &t->cell);
    return cv_buf_str(&t->cell);
}

/* Returns how many columns fit. */
static size_t measure(table *t, size_t room) {
    size_t widest = t->column_count == 1 ? room : WIDEST_COLUMN;
    for (size_t i = 0; i < t->column_count; i++) {
        column *c = &t->columns[i];
        for (size_t row = 0; row <= t->row_count; row++)
            c->width = CV_MAX(c->width, cv_text_width(cell_at(t, row, c)));
        if (i && room < CV_MIN(c->width, NARROWEST_COLUMN))
            return i;
        c->width = CV_MIN(CV_MIN(c->width, widest), room);
        room -= CV_MIN(room, c->width + GAP);
    }
    return t->column_count;
}

static void draw_row(table *t, size_t row, size_t shown, cv_buf *out) {
    size_t padding = 0;
    for (const column *c = t->columns; c < t->columns + shown; c++) {
        cv_str cell = cell_at(t, row, c);
        if (cell.len) {
            cv_buf_printf(out, "%*s", (int)padding, "");
            padding = 0;
        }
        padding += c->width + GAP - cv_text_fit(cell, c->width, out);
    }
}

static void name_the_rest(table *t, size_t shown, size_t room, cv_buf *out) {
    CV_AUTO(cv_buf) text = {0};
    for (size_t i = shown; i < t->column_count; i++) {
        cv_buf_adds(&text, i == shown ? "Not shown: " : ", ");
        cv_buf_add(&text, cell_at(t, 0, &t->columns[i]));
    }
    if (cv_text_fit(cv_buf_str(&text), room, out))
        cv_buf_addc(out, '\n');
}

static void read_rows(table *t, const cv_batch *records) {
    for (size_t i = 0; i < t->row_count; i++) {
        cv_err ignored; /* such a record shows as an empty row */
        cv_json_parse(&t->rows[i], cv_batch_json(records, i, &t->raw), &ignored);
        yyjson_obj_iter fields = yyjson_obj_iter_with(t->rows[i].root);
        for (yyjson_val *key; (key = yyjson_obj_iter_next(&fields));)
            add_column(t, cv_json_str(key));
        if (!yyjson_is_obj(t->rows[i].root))
            add_column(t, (cv_str){0});
    }
}

void cv_table_of_records(const cv_batch *records, const cv_secrets *secrets,
                         const cv_terminal *terminal, cv_buf *out) {
    table t = {secrets, cv_alloc(records->records.count * sizeof(cv_json)), records->records.count};
    read_rows(&t, records);
    size_t shown = measure(&t, terminal->columns);
    for (size_t row = 0; row <= t.row_count; row++) {
        cv_terminal_style(terminal, row ? "" : CV_BOLD, out);
        draw_row(&t, row, shown, out);
        cv_terminal_style(terminal, row ? "" : CV_PLAIN, out);
        cv_buf_addc(out, '\n');
    }
    name_the_rest(&t, shown, terminal->columns, out);
    for (size_t i = 0; i < t.row_count; i++)
        cv_json_drop(&t.rows[i]);
    free(t.rows);
    cv_buf_drop(&t.raw);
    cv_buf_drop(&t.cell);
}
