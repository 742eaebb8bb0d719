/* delimited.h: cuts an endless body into segments, wherever its chunks break. No I/O. */
#pragma once

#include "codec/json.h"

typedef enum {
    CV_FRAME_READY,  /* call again with what is left of the chunk */
    CV_FRAME_HUNGRY, /* the chunk is used up */
    CV_FRAME_FAILED,
} cv_frame_status;

/* Start with {.delimiter = ...}, which is borrowed and not empty. */
typedef struct {
    cv_str delimiter;
    cv_buf held; /* the start of a segment that began in an earlier chunk */
} cv_delimited;

/* Takes bytes from *chunk up to the leftmost delimiter. The segment, which may be empty, is valid
 * until the next call and as long as the chunk. Fails past CV_RECORD_MAX_BYTES. */
cv_frame_status cv_delimited_next(cv_delimited *framer, cv_str *chunk, cv_str *segment,
                                  cv_err *err);
/* Takes what has come since the last delimiter, so the framer is ready for another body. */
cv_str cv_delimited_tail(cv_delimited *framer);
void cv_delimited_drop(cv_delimited *framer);

/* For framers: fails if a record of this size is past CV_RECORD_MAX_BYTES. */
bool cv_record_fits(size_t size, cv_err *err);
