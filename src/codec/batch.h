/* batch.h: records as bytes. text is the records with a newline after each, so a batch of JSON
 * records is JSON Lines as it stands. Zero is empty. */
#pragma once

#include "base/buf.h"

typedef struct {
    size_t end; /* past the record's newline */
    bool raw;   /* UTF-8 text, which may hold newlines, in place of compact JSON */
} cv_batch_entry;

typedef struct {
    cv_buf text;
    CV_VEC(cv_batch_entry) records;
} cv_batch;

/* Producers hand a batch on once it has about this many bytes. */
#define CV_BATCH_BYTES (128 * CV_KIB)

static inline size_t cv_batch_start_of(const cv_batch *batch, size_t index) {
    return index ? batch->records.at[index - 1].end : 0;
}

/* Without its newline. */
static inline cv_str cv_batch_record(const cv_batch *batch, size_t index) {
    size_t start = cv_batch_start_of(batch, index);
    return (cv_str){batch->text.ptr + start, batch->records.at[index].end - start - 1};
}

/* Makes a record of what has been appended to text since the last one. */
static inline void cv_batch_end_record(cv_batch *batch, bool raw) {
    cv_buf_addc(&batch->text, '\n');
    CV_PUSH(batch->records, (cv_batch_entry){batch->text.len, raw});
}

static inline void cv_batch_add(cv_batch *batch, cv_str record, bool raw) {
    cv_buf_add(&batch->text, record);
    cv_batch_end_record(batch, raw);
}

/* Keeps the first count records, and drops any unfinished one. */
static inline void cv_batch_truncate(cv_batch *batch, size_t count) {
    batch->records.count = count;
    batch->text.len = cv_batch_start_of(batch, count);
}

/* The record as JSON: a raw one is written to scratch as a string. */
cv_str cv_batch_json(const cv_batch *batch, size_t index, cv_buf *scratch);
void cv_batch_drop(cv_batch *batch);
