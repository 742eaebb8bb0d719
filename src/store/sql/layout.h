/* layout.h: which column of a table holds which field.
 *
 * The database says what columns there are. CV_BOOK_COLUMNS adds, for each column that a field has
 * gone to, that field, the kinds it has had, and the type that culvert gave the column. A column
 * with any other type is the user's, and is never changed. One that is still text from when it held
 * only null is unsettled: see evolve.h. */
#pragma once

#include "base/table.h"
#include "store/sql/db.h"

/* The column for the fields that have none of their own. */
#define CV_EXTRA_COLUMN "_culvert_extra"

typedef struct {
    cv_str field;
    cv_kinds kinds;
    const char *name, *quoted, *type;
    bool own;      /* culvert chose its type, and may widen it */
    bool is_extra; /* it has no field */
    cv_loss loss;
    const char *base_type; /* the type, or what it is a domain of */
} cv_column;

/* Zero is empty. */
typedef struct {
    CV_VEC(cv_column) list;
    cv_table by_field;
    bool has_extra;
    size_t extra;
    cv_arena arena;
} cv_columns;

/* Both are valid until the next add, which borrows the column's texts. */
cv_column *cv_columns_find(const cv_columns *columns, cv_str field);
cv_column *cv_columns_add(cv_columns *columns, cv_column column);
/* The column that stands where `like` does in another set, or NULL. */
cv_column *cv_columns_match(const cv_columns *columns, const cv_column *like);
void cv_columns_drop(cv_columns *columns);

/* Set the first four members, and leave the rest zero. They are borrowed. */
struct cv_layout {
    cv_db *db;
    const char *name;
    cv_texts key;
    bool numbered; /* it has the driver's row_number */

    const char *table;    /* as SQL */
    const char *any_type; /* how a column with no type is added to it */
    bool exists;
    bool is_lossy;      /* one of its columns is */
    bool created;       /* by this run */
    bool evolved;       /* at least once in this run, so its key has an index */
    unsigned edition;   /* changes whenever the columns may have */
    cv_columns columns; /* that take a field */
    cv_columns spare;   /* the user's others, with their names for fields */
    cv_table names;     /* that are taken */
    cv_buf entry;       /* in the book, as last read */
};

bool cv_layout_load(cv_layout *layout, cv_err *err);
/* Catches up with other processes, and for this transaction keeps them from changing the columns,
 * or if exclusive from writing at all. */
bool cv_layout_refresh(cv_layout *layout, bool exclusive, cv_err *err);
/* Writes the columns to the book under a table's name. */
bool cv_layout_save(const cv_layout *layout, const char *name, cv_err *err);
/* Drops the table, if there is one, and its entry. */
bool cv_layout_remove(cv_layout *layout, cv_err *err);
void cv_layout_drop(cv_layout *layout);

bool cv_layout_is_key(const cv_layout *layout, const cv_column *column);
/* Takes a name that is like the wanted one, and that the table does not have yet. */
const char *cv_layout_new_name(cv_layout *layout, cv_str wanted);
/* These append SQL: "a, b"; the same for the key; and the ON CONFLICT clause of an upsert. */
void cv_layout_list(const cv_layout *layout, cv_buf *out);
void cv_layout_list_key(const cv_layout *layout, cv_buf *out);
void cv_layout_on_conflict(const cv_layout *layout, cv_buf *out);
