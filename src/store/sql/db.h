/* db.h: a connection to a database, and the little that differs from one database to the next.
 * The rest of this folder is written against it. */
#pragma once

#include "store/sql/kinds.h"
#include "store/store.h"

/* How long a statement waits for another program's lock. */
#define CV_DB_LOCK_WAIT (5 * CV_MINUTE)

typedef struct {
    const char *url, *table, *query, *schema;
    cv_nanos wait;
} cv_db_options;

/* The rows of a store's field table that both databases have. */
#define CV_DB_FIELDS                                                                               \
    {"url", cv_as_text, offsetof(cv_db_options, url), "The database", NULL, CV_REQUIRED | CV_URL}, \
        {"table", cv_as_text, offsetof(cv_db_options, table),                                      \
         "The table to read, or to write (by default {{stream}})"},                                \
    {                                                                                              \
        "query", cv_as_text, offsetof(cv_db_options, query), "The SELECT to read"                  \
    }

bool cv_db_prepare(cv_decoder *d, const cv_node *node, cv_store *store, cv_err *err);

typedef struct cv_db cv_db;
typedef struct cv_layout cv_layout;
typedef struct cv_row cv_row;

/* A query's result as text, row after row. SQL's NULL is NULL. Zero is empty. */
typedef struct {
    CV_VEC(const char *) cells;
    cv_arena arena;
} cv_db_result;
void cv_db_result_drop(cv_db_result *result);

typedef enum {
    CV_DB_OK,
    CV_DB_REFUSED, /* a row is at fault; err says why, and the connection can go on */
    CV_DB_FAILED,
} cv_db_status;

typedef struct {
    size_t max_name_bytes, max_columns;
    size_t max_row_bytes; /* of a row with its long values moved out; 0 is no limit */
    size_t chunk_bytes;   /* of records that go in one statement; 0 where each is its own */
    bool folds_case, refuses_nul;
    const char *const *system_columns; /* ends in NULL */
    const char *types[CV_SQL_TEXT + 1];
    const char *row_number; /* the column that counts staged rows */
    bool row_number_is_built_in;
    const char *insert_option; /* lets an INSERT set any column */
    const char *json_elements; /* a function that gives an array's texts as rows of "value" */
    /* For table $1 of any schema $2, a row a column: its name and type, 1 if it is computed, 1 if
     * its type cannot change, what the table has for "no type", if not nothing, and the type that
     * the column's is based on, if any. */
    const char *describe;
    /* Optional. For the same, the other tables whose rows change when one of its own is deleted. */
    const char *list_cascades;

    /* One statement, with $1, $2... from params, which ends in NULL. Both params and out may be
     * NULL. A connection that writes starts a transaction if it is in none. */
    bool (*query)(cv_db *db, const char *sql, const char *const *params, cv_db_result *out,
                  cv_err *err);
    bool (*commit)(cv_db *db, cv_err *err);
    /* Locks a name until the connection ends, unless another run has it. */
    bool (*hold)(cv_db *db, uint64_t name, bool *held, cv_err *err);
    /* Optional. Waits to lock a name until the transaction ends. */
    bool (*lock)(cv_db *db, uint64_t name, bool exclusive, cv_err *err);
    cv_loss (*loss_of)(const char *type);
    /* Appends SQL for a column's value as another type. False if it can stay as it is. */
    bool (*convert)(const char *column, cv_sql_type from, cv_sql_type to, cv_buf *out);

    /* Rows go in as a chunk: start, put for each, finish, with no query in between. A refusal by
     * put is of that row, and one by finish undoes the chunk. *cache starts as NULL, is kept for
     * the layout's next chunk, and ends in forget. */
    bool (*start)(cv_db *db, const cv_layout *layout, bool upsert, void **cache, cv_err *err);
    cv_db_status (*put)(cv_db *db, void *cache, const cv_row *row, cv_err *err);
    cv_db_status (*finish)(cv_db *db, cv_err *err); /* optional */
    void (*forget)(void *cache);
    void (*close)(cv_db *db);
} cv_db_driver;

/* The first member of a driver's own struct. */
struct cv_db {
    const cv_db_driver *driver;
    const cv_store_env *env;
    const char *schema;        /* NULL where there are none */
    const char *place;         /* equal for writers that could block each other */
    struct cv_loader *loading; /* whose chunk is open */
    bool broken;               /* rows may be missing from the transaction, so it must not commit */
    cv_err fault;              /* that broke it */
    cv_db *next_writer;
};

CV_PRINTF(3, 4) bool cv_db_run(cv_db *db, cv_err *err, const char *format, ...);
bool cv_db_lock(cv_db *db, const char *table, bool exclusive, cv_err *err);
/* A number for a name, the same in every run and different in each schema. */
uint64_t cv_db_name_id(const cv_db *db, const char *purpose, const char *name);

/* Names as SQL. */
const char *cv_db_quote(cv_arena *arena, const char *name);
const char *cv_db_table(cv_arena *arena, const char *schema, const char *name);
/* Makes a name that the database can keep, with that suffix. */
const char *cv_db_fit_name(const cv_db *db, cv_arena *arena, cv_str wanted, const char *suffix);
/* The table that a stream is written to. pattern may be NULL. */
const char *cv_db_table_for(const cv_db *db, cv_arena *arena, const char *pattern,
                            const char *stream);
/* In lower case. */
const char *cv_db_fold(cv_arena *arena, cv_str name);

enum { CV_DB_DESCRIBE_WIDTH = 6 };
/* No rows means no such table. */
bool cv_db_describe(cv_db *db, const char *table, cv_db_result *out, cv_err *err);

/* culvert's own tables, or books, each map a name to a text. */
#define CV_BOOK_PREFIX "_culvert_"
#define CV_BOOK_STATE CV_BOOK_PREFIX "state"
#define CV_BOOK_COLUMNS CV_BOOK_PREFIX "columns"
#define CV_BOOK_LOADS CV_BOOK_PREFIX "loads"

/* Makes it if need be, and commits. */
bool cv_book_create(cv_db *db, const char *book, cv_err *err);
/* Appends the text, if there is one. */
bool cv_book_get(cv_db *db, const char *book, const char *name, cv_buf *out, cv_err *err);
/* Empty text deletes the name. */
bool cv_book_put(cv_db *db, const char *book, const char *name, cv_str text, cv_err *err);
