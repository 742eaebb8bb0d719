/* Standard input and output, written as "-". */
#include "base/file.h"
#include "store/file/read.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static bool print(cv_str text, cv_err *err) {
    if (cv_fd_write_all(STDOUT_FILENO, "standard output", text, err))
        return true;
    if (errno == EPIPE) /* the reader has seen enough */
        err->text[0] = '\0';
    return false;
}

typedef struct {
    cv_buf held;
    cv_nanos printed_at;
} printer;

static bool sink_open(const void *options, const cv_store_env *env, const cv_lane *lanes,
                      size_t lane_count, void **sink, cv_err *err) {
    *sink = CV_NEW(printer);
    return true;
}

static bool sink_sync(void *sink, cv_err *err) {
    printer *out = sink;
    cv_str text = cv_buf_str(&out->held);
    out->held.len = 0;
    if (text.len)
        out->printed_at = cv_now();
    return print(text, err);
}

static bool sink_write(void *sink, size_t lane, const cv_batch *batch, cv_err *err) {
    printer *out = sink;
    if (batch->text.len >= CV_BATCH_BYTES / 2) /* worth a system call of its own */
        return sink_sync(out, err) && print(cv_buf_str(&batch->text), err);
    cv_buf_add(&out->held, cv_buf_str(&batch->text));
    return out->held.len < CV_BATCH_BYTES || sink_sync(out, err);
}

/* A lone record goes at once. In a flood, larger writes cost the kernel less. */
static bool sink_flush(void *sink, cv_nanos *again, cv_err *err) {
    printer *out = sink;
    cv_nanos due = out->printed_at + CV_MILLISECOND;
    if (!out->held.len || cv_now() >= due)
        return sink_sync(out, err);
    *again = CV_MIN(*again, due);
    return true;
}

static void sink_close(void *sink) {
    cv_buf_drop(&((printer *)sink)->held);
    free(sink);
}

static bool source_open(const void *options, const cv_store_env *env, yyjson_val *position,
                        void **source, cv_err *err) {
    int fd = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return cv_fail_errno(err, "cannot read standard input");
    *source = cv_file_reader_open(fd, "standard input", options);
    return true;
}

static bool claims(cv_str url) {
    return cv_str_is(url, "-");
}

static bool prepare(cv_decoder *d, const cv_node *node, cv_store *store, cv_err *err) {
    store->label = store->is_source ? "standard input" : "standard output";
    store->one_output = store->in_turn = true;
    if (!cv_file_prepare(d, node, store, CV_FORMAT_JSONL, err))
        return false;
    return store->is_source ||
           ((cv_file_options *)store->options)->rows.format == CV_FORMAT_JSONL ||
           cv_fail_at(err, node->pos,
                      "'-' writes JSON Lines; for another format, use the url /dev/stdout");
}

static const cv_source_type source_type = {
    .open = source_open, .read = cv_file_reader_read, .close = cv_file_reader_close};

static const cv_sink_type sink_type = {.open = sink_open,
                                       .write = sink_write,
                                       .flush = sink_flush,
                                       .sync = sink_sync,
                                       .close = sink_close};

const cv_store_type cv_stdio_store = {.name = "stdio",
                                      .claims = claims,
                                      .fields = cv_file_fields,
                                      .options_size = sizeof(cv_file_options),
                                      .prepare = prepare,
                                      .sink = &sink_type,
                                      .source = &source_type};
