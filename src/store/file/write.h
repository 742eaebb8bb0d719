/* write.h: JSON Lines in, a file of any form out. */
#pragma once

#include "base/table.h"
#include "codec/delimited.h"
#include "codec/gzip.h"
#include "store/file/read.h"

/* It may not move once it is in use. */
typedef struct {
    int fd;
    const char *name;
    cv_format format;
    bool is_gzip;
    char separator;
    bool continues;   /* the file has its start, and in JSON a record */
    uint64_t guarded; /* CSV cells that got the formula guard */
    CV_VEC(cv_str) columns;
    /* The rest is private. */
    cv_table column_of;
    CV_VEC(yyjson_val *) cells;
    cv_arena arena;
    cv_delimited lines;
    cv_json json;
    cv_buf text, scratch;
    cv_gzip gzip;
} cv_file_writer;

cv_file_writer cv_file_writer_for(const cv_file_options *options, int fd);
void cv_file_writer_drop(cv_file_writer *writer);

/* Whether the file's text differs from the lines that the writer takes. */
static inline bool cv_file_writer_converts(const cv_file_writer *writer) {
    return writer->format != CV_FORMAT_JSONL && writer->format != CV_FORMAT_TEXT;
}

/* Both take JSON Lines (for the text format, text) in chunks that may break anywhere. */
typedef bool cv_file_chunk_fn(cv_file_writer *writer, cv_str chunk, cv_err *err);
/* CSV only: gives each new field a column. It must see every record before the first is added. */
cv_file_chunk_fn cv_file_writer_survey;
cv_file_chunk_fn cv_file_writer_add;

void cv_file_writer_add_column(cv_file_writer *writer, cv_str name);
/* Writes what it holds. gzip may hold some back. */
bool cv_file_writer_flush(cv_file_writer *writer, cv_err *err);
/* If extensible, the file then ends in cv_file_writer_ending. */
bool cv_file_writer_finish(cv_file_writer *writer, bool extensible, cv_err *err);
/* Appends the bytes that close a file of records, and that more records can take the place of.
 * In gzip they are a member of their own. */
void cv_file_writer_ending(const cv_file_writer *writer, cv_buf *out);
