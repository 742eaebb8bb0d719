/* reader.h: a query's rows as records. A column that the sink wrote gets back its field's name,
 * and its values their types, as far as CV_BOOK_COLUMNS can tell them. */
#pragma once

#include "store/sql/layout.h"

typedef struct {
    cv_str key;     /* as JSON, with its colon */
    cv_kinds kinds; /* that it is known to hold */
    bool is_extra;
    bool spilled; /* in this row, its value is in the extra column */
} cv_reader_column;

/* Set db, which is borrowed, and leave the rest zero. */
typedef struct {
    cv_db *db;
    CV_VEC(cv_reader_column) columns;
    cv_layout origin; /* of the last column */
    cv_table keys;    /* to their columns */
    cv_json json;
    cv_arena arena;
} cv_reader;

/* The options' query, or one for their table. */
const char *cv_reader_query(cv_reader *reader, const cv_db_options *options);

/* Where a column of the result comes from; all NULL for an expression. */
typedef struct {
    const char *schema, *table, *column;
} cv_origin;

bool cv_reader_add_column(cv_reader *reader, const char *name, cv_origin origin, cv_err *err);

/* Comes before a row's fields, with the text of its extra column, where rows can spill. */
void cv_reader_note_spills(cv_reader *reader, cv_str extra);
/* These append to a record that the caller opens and closes. The value follows the key. */
void cv_reader_key(const cv_reader *reader, size_t column, cv_buf *out);
/* A key and its value, from text that is JSON if is_json says so or the column's kinds imply it.
 * A NULL ptr is null. Returns false if the text had to be mended to be UTF-8. */
bool cv_reader_field(cv_reader *reader, size_t column, cv_str text, bool is_json, cv_buf *out);
void cv_reader_drop(cv_reader *reader);
