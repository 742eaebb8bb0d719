/* file.h: whole reads, whole writes, and durable replacement. Errors name the file. */
#pragma once

#include "base/err.h"

#include <sys/types.h>

/* A descriptor for CV_AUTO; -1 is none. */
typedef int cv_fd;
void cv_fd_drop(cv_fd *fd);

/* Both append to out, and fail past max_bytes. */
bool cv_fd_read_all(int fd, const char *name, size_t max_bytes, cv_buf *out, cv_err *err);
bool cv_file_read(const char *path, size_t max_bytes, cv_buf *out, cv_err *err);
/* A script from a file, whose path stands at named_at. The text lives in the arena. */
bool cv_source_read(cv_arena *arena, const char *path, cv_pos named_at, cv_source *source,
                    cv_err *err);
/* Waits where the descriptor is non-blocking. On failure errno is still the cause. */
bool cv_fd_write_all(int fd, const char *name, cv_str bytes, cv_err *err);

/* After a crash at any moment, path holds either its old content or all of bytes. */
bool cv_file_replace(const char *path, cv_str bytes, mode_t mode, cv_err *err);
/* Renames a file that is already synced, and makes the new name durable. */
bool cv_file_rename(const char *from, const char *to, cv_err *err);
