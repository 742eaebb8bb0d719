#include "store/file/read.h"

#include "codec/charset.h"
#include "codec/gzip.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

typedef struct {
    int fd;
    const char *name;
    cv_buf raw;
    cv_str input; /* what gunzip has yet to take of raw */
    bool started, is_gzip, inflating, at_eof, finished;
    cv_gunzip gunzip;
    cv_charset charset;
    cv_rows *rows;
} file_reader;

void *cv_file_reader_open(int fd, const char *name, const cv_file_options *options) {
    file_reader *file = CV_NEW(file_reader);
    file->fd = fd;
    file->name = name;
    cv_charset_open(&file->charset, cv_str_of(options->charset));
    file->rows = cv_rows_open(&options->rows);
    return file;
}

/* Asks first, because the descriptor may be shared with other programs and so must stay as it is.
 */
static cv_read_status read_input(file_reader *file, cv_err *err) {
    if (poll(&(struct pollfd){.fd = file->fd, .events = POLLIN}, 1, 0) <= 0)
        return CV_READ_WAIT;
    ssize_t got = read(file->fd, cv_buf_reserve(&file->raw, CV_BATCH_BYTES), CV_BATCH_BYTES);
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return CV_READ_WAIT;
    if (got < 0) {
        cv_fail_errno(err, "cannot read %s", file->name);
        return CV_READ_FAILED;
    }
    file->input = (cv_str){file->raw.ptr, (size_t)got};
    file->at_eof = got == 0;
    if (!file->started) /* a pipe may give one byte only, and no text starts with this one */
        file->is_gzip = cv_str_starts(file->input, "\x1F");
    file->started = true;
    return CV_READ_RECORDS;
}

static bool decode_some(file_reader *file, cv_batch *out, cv_err *err) {
    cv_str bytes = file->input;
    if (file->is_gzip && !cv_gunzip_next(&file->gunzip, &file->input, file->at_eof, &bytes, err))
        return false;
    file->inflating = file->is_gzip && bytes.len;
    file->finished = file->at_eof && bytes.len == 0;
    cv_str text = cv_charset_decode(&file->charset, bytes, file->finished);
    return cv_rows_feed(file->rows, text, file->finished, out, err);
}

cv_read_status cv_file_reader_read(void *reader, cv_batch *out, cv_wait *wait, cv_err *err) {
    file_reader *file = reader;
    size_t had = out->records.count;
    while (!file->finished && out->records.count == had) {
        cv_read_status status = file->inflating ? CV_READ_RECORDS : read_input(file, err);
        if (status == CV_READ_WAIT)
            wait->fd = file->fd;
        if (status != CV_READ_RECORDS)
            return status;
        if (!decode_some(file, out, err)) {
            cv_wrap(err, "%s", file->name);
            return CV_READ_FAILED;
        }
    }
    return out->records.count > had ? CV_READ_RECORDS : CV_READ_END;
}

cv_csv_header cv_file_reader_header(const void *reader) {
    return cv_rows_header(((const file_reader *)reader)->rows);
}

void cv_file_reader_close(void *reader) {
    file_reader *file = reader;
    close(file->fd);
    cv_buf_drop(&file->raw);
    cv_gunzip_drop(&file->gunzip);
    cv_charset_drop(&file->charset);
    cv_rows_close(file->rows);
    free(file);
}
