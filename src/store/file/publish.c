/* Publishing: by renaming a new file over the target or, where it can, by appending in place. */
#include "base/file.h"
#include "store/file/stage.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

bool cv_file_pour(const cv_spool *spool, cv_file_writer *writer, cv_file_chunk_fn *take,
                  cv_err *err) {
    CV_AUTO(cv_buf) chunk = {0};
    for (uint64_t offset = 0; offset < spool->size; offset += chunk.len) {
        chunk.len = 0;
        if (!cv_spool_read(spool, offset, CV_BATCH_BYTES, &chunk, err) ||
            !take(writer, cv_buf_str(&chunk), err))
            return false;
    }
    return true;
}

static bool pour_stages(cv_target *target, cv_file_writer *writer, cv_file_chunk_fn *take,
                        cv_err *err) {
    for (size_t i = 0; i < target->stage_count; i++)
        if (!cv_file_pour(&target->stages[i].file, writer, take, err))
            return false;
    return true;
}

/* Gives the writer the target's CSV header, or else its records. */
static bool read_old(cv_target *target, cv_file_writer *writer, bool header_only, cv_err *err) {
    int fd = open(target->path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return cv_fail_errno(err, "cannot read %s", writer->name);
    void *reader = cv_file_reader_open(fd, writer->name, &target->options);
    CV_AUTO(cv_batch) batch = {0};
    cv_read_status status;
    do {
        cv_batch_truncate(&batch, 0);
        status = cv_file_reader_read(reader, &batch, &(cv_wait){0}, err);
        if (status == CV_READ_RECORDS && !header_only &&
            !cv_file_writer_add(writer, cv_buf_str(&batch.text), err))
            status = CV_READ_FAILED;
    } while (status == CV_READ_WAIT || (status == CV_READ_RECORDS && !header_only));
    cv_csv_header header = cv_file_reader_header(reader);
    for (size_t i = 0; header_only && i < header.count; i++)
        cv_file_writer_add_column(writer, header.names[i]);
    if (header.count > 1)
        writer->separator = header.separator;
    cv_file_reader_close(reader);
    return status != CV_READ_FAILED || cv_wrap(err, "appending");
}

static bool rename_over_target(cv_target *target, const char *name, cv_err *err) {
    CV_AUTO(cv_buf) path = {0};
    cv_buf_printf(&path, "%s/%s", target->folder, name);
    return cv_file_rename(cv_buf_cstr(&path), target->path, err);
}

static bool write_anew(cv_target *target, cv_file_writer *writer, bool with_old, cv_err *err) {
    CV_AUTO(cv_fd) fd = writer->fd = cv_target_create(target, CV_DRAFT, err);
    if (fd < 0 || (with_old && !read_old(target, writer, false, err)))
        return false;
    writer->guarded = 0;
    if (!pour_stages(target, writer, cv_file_writer_add, err) ||
        !cv_file_writer_finish(writer, !target->replaces, err) || !cv_target_sync(target, fd, err))
        return false;
    if (target->replaces) /* needs no journal: doing it all again gives the same file */
        return rename_over_target(target, CV_DRAFT, err);
    return cv_target_sync(target, target->folder_fd, err) && cv_journal_begin(target, -1, 0, err) &&
           rename_over_target(target, CV_DRAFT, err) && cv_journal_end(target, err);
}

/* Where more records can go, if the file ends as this writer would end it; else -1. */
static off_t append_point(const cv_file_writer *writer, int fd, off_t size) {
    enum { BEFORE = 2 };
    CV_AUTO(cv_buf) ending = {0};
    cv_file_writer_ending(writer, &ending);
    char tail[64];
    size_t len = BEFORE + ending.len;
    if (len > sizeof tail || pread(fd, tail, len, size - (off_t)len) != (ssize_t)len ||
        !cv_str_eq((cv_str){tail + BEFORE, ending.len}, cv_buf_str(&ending)))
        return -1;
    bool after_record = writer->format == CV_FORMAT_JSON
                            ? !strchr("[ \t\r\n", tail[1])
                            : tail[1] == '\n' && tail[0] != '\r' && tail[0] != '\0';
    return writer->is_gzip || after_record ? size - (off_t)ending.len : -1;
}

static bool append(cv_target *target, cv_file_writer *writer, off_t size, cv_err *err) {
    CV_AUTO(cv_fd) fd = writer->fd = open(target->path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return cv_fail_errno(err, "cannot write %s", writer->name);
    off_t keep = append_point(writer, fd, size);
    if (keep < 0 && writer->format == CV_FORMAT_YAML) { /* it cannot be read back */
        cv_buf_addc(&writer->text, '\n');
        keep = size;
    }
    if (keep < 0 || lseek(fd, keep, SEEK_SET) < 0)
        return write_anew(target, writer, true, err);
    writer->continues = true;
    return cv_journal_begin(target, fd, (uint64_t)keep, err) &&
           pour_stages(target, writer, cv_file_writer_add, err) &&
           cv_file_writer_finish(writer, true, err) && cv_target_sync(target, fd, err) &&
           cv_journal_end(target, err);
}

static bool publish_with(cv_target *target, cv_file_writer *writer, cv_err *err) {
    bool is_csv = writer->format == CV_FORMAT_CSV;
    bool as_staged = !cv_file_writer_converts(writer) && !writer->is_gzip;
    if (target->replaces && as_staged && target->stage_count == 1 && target->stages->id[0])
        return rename_over_target(target, target->stages->id, err);

    struct stat old;
    bool exists = !target->replaces && stat(target->path, &old) == 0;
    if (!target->replaces && !exists && errno != ENOENT)
        return cv_fail_errno(err, "cannot read %s", writer->name);
    bool with_old = exists && old.st_size > 0, has_news = false;
    for (size_t i = 0; i < target->stage_count; i++)
        has_news |= target->stages[i].file.size > 0;
    if (exists && !has_news)
        return true;

    if (is_csv && with_old && !read_old(target, writer, true, err))
        return false;
    size_t old_columns = writer->columns.count;
    if (is_csv && !pour_stages(target, writer, cv_file_writer_survey, err))
        return false;
    bool same_header = !is_csv || (old_columns && writer->columns.count == old_columns);
    return with_old && same_header ? append(target, writer, old.st_size, err)
                                   : write_anew(target, writer, with_old, err);
}

bool cv_target_publish(cv_target *target, uint64_t *guarded, cv_err *err) {
    for (size_t i = 0; i < target->stage_count; i++)
        if (!cv_stage_sync(target, &target->stages[i], err))
            return false;
    CV_AUTO(cv_file_writer) writer = cv_file_writer_for(&target->options, -1);
    if (!publish_with(target, &writer, err)) {
        cv_err ignored; /* the next run settles it before anything else */
        cv_journal_settle(target, &ignored);
        return false;
    }
    *guarded += writer.guarded;
    for (size_t i = 0; i < target->stage_count; i++)
        cv_stage_discard(target, &target->stages[i]);
    return true;
}
