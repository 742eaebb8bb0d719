#include "base/file.h"

#include "base/encode.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define SOURCE_MAX_BYTES (16 * CV_MIB)

void cv_fd_drop(cv_fd *fd) {
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

bool cv_fd_read_all(int fd, const char *name, size_t max_bytes, cv_buf *out, cv_err *err) {
    const size_t chunk = 64 * CV_KIB, start = out->len;
    struct stat about;
    size_t stated = fstat(fd, &about) == 0 ? (size_t)about.st_size : 0; /* a pipe states none */
    while (CV_MAX(stated, out->len - start) <= max_bytes) {
        ssize_t got = read(fd, cv_buf_reserve(out, chunk), chunk);
        if (got == 0)
            return true;
        if (got < 0 && errno != EINTR)
            return cv_fail_errno(err, "cannot read %s", name);
        out->len += (size_t)CV_MAX(got, 0);
    }
    return cv_fail(err, "%s is larger than the limit of %zu MiB", name, max_bytes / CV_MIB);
}

bool cv_file_read(const char *path, size_t max_bytes, cv_buf *out, cv_err *err) {
    CV_AUTO(cv_fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return cv_fail_errno(err, "cannot open %s", path);
    return cv_fd_read_all(fd, path, max_bytes, out, err);
}

bool cv_source_read(cv_arena *arena, const char *path, cv_pos named_at, cv_source *source,
                    cv_err *err) {
    CV_AUTO(cv_buf) bytes = {0};
    if (!cv_file_read(path, SOURCE_MAX_BYTES, &bytes, err))
        return cv_fail_at(err, named_at, "%s", err->text);
    cv_str text = cv_without_bom(cv_buf_str(&bytes));
    *source = (cv_source){{cv_arena_str(arena, text), text.len}, .start = {path, 1, 1}};
    return true;
}

bool cv_fd_write_all(int fd, const char *name, cv_str bytes, cv_err *err) {
    while (bytes.len) {
        ssize_t wrote = write(fd, bytes.ptr, bytes.len);
        if (wrote >= 0)
            bytes = cv_str_from(bytes, (size_t)wrote);
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return cv_fail_errno(err, "cannot write %s", name);
    }
    return true;
}

bool cv_file_replace(const char *path, cv_str bytes, mode_t mode, cv_err *err) {
    CV_AUTO(cv_buf) draft = {0};
    cv_buf_printf(&draft, "%s.new", path);
    unlink(cv_buf_cstr(&draft)); /* a leftover may have a wider mode */
    CV_AUTO(cv_fd) fd = open(draft.ptr, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0)
        return cv_fail_errno(err, "cannot create %s", draft.ptr);
    bool replaced = cv_fd_write_all(fd, path, bytes, err) &&
                    (fsync(fd) == 0 || cv_fail_errno(err, "cannot write %s", path)) &&
                    cv_file_rename(draft.ptr, path, err);
    if (!replaced)
        unlink(draft.ptr);
    return replaced;
}

bool cv_file_rename(const char *from, const char *to, cv_err *err) {
    if (rename(from, to) != 0)
        return cv_fail_errno(err, "cannot replace %s", to);
    char *copy = cv_str_dup(cv_str_of(to));
    CV_AUTO(cv_fd) folder = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    free(copy);
    /* Some file systems cannot sync a folder. */
    if (folder >= 0 && fsync(folder) != 0 && errno != EINVAL)
        return cv_fail_errno(err, "cannot sync the folder of %s", to);
    return true;
}
