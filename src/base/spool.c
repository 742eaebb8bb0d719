#include "base/spool.h"

#include "base/file.h"

#include <fcntl.h>
#include <unistd.h>

#define WRITE_BYTES (256 * CV_KIB)
#define FILE_NAME "a temporary file (TMPDIR says where they go)"

static bool create_file(cv_spool *spool, cv_err *err) {
    const char *folder = getenv("TMPDIR");
    CV_AUTO(cv_buf) path = {0};
    cv_buf_printf(&path, "%s/culvert-XXXXXX", folder && *folder ? folder : "/tmp");
    spool->fd = mkostemp(path.ptr, O_CLOEXEC);
    if (spool->fd < 0)
        return cv_fail_errno(err, "cannot create " FILE_NAME);
    unlink(path.ptr);
    spool->on_disk = true;
    return true;
}

bool cv_spool_add(cv_spool *spool, cv_str bytes, cv_err *err) {
    spool->size += bytes.len;
    cv_buf_add(&spool->memory, bytes);
    if (spool->memory.len <= (spool->on_disk ? WRITE_BYTES : CV_SPOOL_MEMORY_BYTES))
        return true;
    cv_str tail = cv_buf_str(&spool->memory);
    spool->memory.len = 0;
    return (spool->on_disk || create_file(spool, err)) &&
           cv_fd_write_all(spool->fd, FILE_NAME, tail, err);
}

bool cv_spool_read(const cv_spool *spool, uint64_t offset, size_t count, cv_buf *out, cv_err *err) {
    uint64_t in_file = spool->size - spool->memory.len;
    size_t first = offset < in_file ? CV_MIN(count, in_file - offset) : 0;
    if (first &&
        pread(spool->fd, cv_buf_reserve(out, first), first, (off_t)offset) != (ssize_t)first)
        return cv_fail_errno(err, "cannot read " FILE_NAME);
    out->len += first;
    if (count > first)
        cv_buf_add(out,
                   cv_str_upto(cv_str_from(cv_buf_str(&spool->memory), offset + first - in_file),
                               count - first));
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
