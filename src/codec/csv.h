/* csv.h: CSV as JSON objects of text, and text as CSV cells. No I/O. */
#pragma once

#include "codec/batch.h"
#include "codec/json.h"

typedef struct {
    char separator;     /* 0 finds it: ',', ';' or a tab */
    bool prefer_tab;    /* where the text could be read with either */
    int64_t header_row; /* the line on which the header starts; 0 finds it */
    bool unguard;       /* undo the formula guard of cv_csv_write_cell */
} cv_csv_options;

typedef struct cv_csv cv_csv;

cv_csv *cv_csv_open(const cv_csv_options *options);
/* Appends the rows that end in the chunk, which is UTF-8 with no BOM. The first rows are held
 * until there are enough to find the header. Errors name the line. */
bool cv_csv_feed(cv_csv *csv, cv_str chunk, bool last, cv_batch *out, cv_err *err);
void cv_csv_close(cv_csv *csv); /* accepts NULL */

typedef struct {
    char separator;
    const cv_str *names; /* distinct, and never empty */
    size_t count;
} cv_csv_header;

/* count is 0 until the header has been read. Valid until close. */
cv_csv_header cv_csv_header_of(const cv_csv *csv);

/* Appends the cell, quoted where any reader could mistake it. What a spreadsheet would run as a
 * formula gets a leading ', and so does such text that has one already; then it returns true. */
bool cv_csv_write_cell(cv_buf *out, cv_str text, char separator);
cv_str cv_csv_unguard(cv_str cell);
