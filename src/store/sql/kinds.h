/* kinds.h: what a column has held, and what it must be to hold all of that. */
#pragma once

#include "codec/json.h"

/* A set of these is stored for each column, so their values are fixed. Null is no kind. */
enum {
    CV_KIND_BOOL = 1,
    CV_KIND_INT = 2,     /* fits 64 bits */
    CV_KIND_DECIMAL = 4, /* any other number that PostgreSQL's numeric takes */
    CV_KIND_VAST = 8,    /* a number that it does not */
    CV_KIND_NESTED = 16,
    CV_KIND_TEXT = 32,
    CV_KIND_LOOKALIKE = 64, /* text that could be taken for one of the others */
};
typedef unsigned cv_kinds;

typedef enum {
    CV_SQL_UNTYPED,
    CV_SQL_BOOL,
    CV_SQL_INT,
    CV_SQL_NUMBER,
    CV_SQL_JSON,
    CV_SQL_TEXT,
} cv_sql_type;

/* What the type of a user's column changes without an error. */
typedef struct {
    enum {
        CV_KEEPS_ALL,
        CV_ROUNDS_TO_FLOAT,
        CV_ROUNDS_TO_DOUBLE,
        CV_ROUNDS_BUT_INTEGERS, /* to a double */
        CV_ROUNDS_AND_RESPELLS, /* the same, and it is meant for text, so "007" must not become 7 */
        CV_ROUNDS_TO_SCALE,
        CV_MISREADS_UNIX_TIME, /* 1700001011 is a day in the year 170000 */
        CV_DROPS_ZONE,         /* and does the same */
    } how;
    int64_t scale;
    bool of_items; /* it is an array of that type */
} cv_loss;

bool cv_loss_changes(cv_loss loss, yyjson_val *value);

cv_kinds cv_kinds_of(yyjson_val *value);
/* The narrowest type that loses none of them. More kinds never give a narrower one. */
cv_sql_type cv_kinds_type(cv_kinds kinds);
/* Whether text from a column of those kinds is known to have been written as JSON. */
bool cv_kinds_imply_json(cv_kinds kinds, cv_str text);
