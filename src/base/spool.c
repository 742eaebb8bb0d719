#include "base/spool.h"

#include "base/file.h"

#include <fcntl.h>
#include <unistd.h>

#define FILE_NAME "a temporary file (TMPDIR says where they go)"

static bool move_to_disk(cv_spool *spool, cv_err *err) {
    const char *folder = getenv("TMPDIR");
    CV_AUTO(cv_buf) path = {0};
    cv_buf_printf(&path, "%s/culvert-XXXXXX", folder && *folder ? folder : "/tmp");
    spool->fd = mkostemp(path.ptr, O_CLOEXEC);
    if (spool->fd < 0)
        return cv_fail_errno(err, "cannot create " FILE_NAME);
    unlink(path.ptr);
    spool->on_disk = true;
    bool moved = cv_fd_write_all(spool->fd, FILE_NAME, cv_buf_str(&spool->memory), err);
    cv_buf_drop(&spool->memory);
    return moved;
}

bool cv_spool_add(cv_spool *spool, cv_str bytes, cv_err *err) {
    spool->size += bytes.len;
    if (!spool->on_disk && spool->size <= CV_SPOOL_MEMORY_BYTES) {
        cv_buf_add(&spool->memory, bytes);
        return true;
    }
    return (spool->on_disk || move_to_disk(spool, err)) &&
           cv_fd_write_all(spool->fd, FILE_NAME, bytes, err);
}

bool cv_spool_read(const cv_spool *spool, uint64_t offset, size_t count, cv_buf *out, cv_err *err) {
    count = offset < spool->size ? CV_MIN(count, spool->size - offset) : 0;
    if (!spool->on_disk) {
        cv_buf_add(out, cv_str_upto(cv_str_from(cv_buf_str(&spool->memory), offset), count));
        return true;
    }
    if (pread(spool->fd, cv_buf_reserve(out, count), count, (off_t)offset) != (ssize_t)count)
        return cv_fail_errno(err, "cannot read " FILE_NAME);
    out->len += count;
    return true;
}

void cv_spool_clear(cv_spool *spool) {
    if (spool->on_disk)
        close(spool->fd);
    spool->on_disk = false;
    spool->size = spool->memory.len = 0;
}

void cv_spool_drop(cv_spool *spool) {
    cv_spool_clear(spool);
    cv_buf_drop(&spool->memory);
}
