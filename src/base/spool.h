/* spool.h: bytes that stay in memory while they are few, and move to a nameless temporary file
 * (in TMPDIR) when they are not. Zero is empty. */
#pragma once

#include "base/err.h"

#define CV_SPOOL_MEMORY_BYTES (1 * CV_MIB)

typedef struct {
    cv_buf memory; /* all of it; or, on_disk, the end that is not in the file yet */
    uint64_t size;
    bool on_disk;
    int fd;
} cv_spool;

bool cv_spool_add(cv_spool *spool, cv_str bytes, cv_err *err);
/* Appends up to count bytes from offset to out. */
bool cv_spool_read(const cv_spool *spool, uint64_t offset, size_t count, cv_buf *out, cv_err *err);
/* Empties it, keeping the memory. */
void cv_spool_clear(cv_spool *spool);
void cv_spool_drop(cv_spool *spool);
