/* gzip.h: gzip files, read and written a chunk at a time. */
#pragma once

#include "base/err.h"

#include <zlib.h>

/* Past the free bytes, inflated data may be only so many times the size of what it came from. */
#define CV_GZIP_FREE_BYTES (64 * CV_MIB)
enum { CV_GZIP_MAX_GROWTH = 500 };

bool cv_is_gzip(cv_str first_bytes);

/* Zero is the start of a file. It may not move once it is in use. */
typedef struct {
    z_stream stream;
    cv_buf output;
    uint64_t taken, given;
    bool open, inside_member;
} cv_gunzip;

/* Takes from *input and gives some output, valid until the next call. Empty output asks for more
 * input; if that was the last, it is the end, and a file that is cut short fails. */
bool cv_gunzip_next(cv_gunzip *gunzip, cv_str *input, bool last, cv_str *output, cv_err *err);
void cv_gunzip_drop(cv_gunzip *gunzip);

/* Zero is the start of a file. It may not move once it is in use. */
typedef struct {
    z_stream stream;
    bool open;
} cv_gzip;

/* Appends to out. With last it ends the member, and the next call starts another. */
void cv_gzip_add(cv_gzip *gzip, cv_str bytes, bool last, cv_buf *out);
void cv_gzip_drop(cv_gzip *gzip);
