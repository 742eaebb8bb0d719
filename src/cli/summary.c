/* The books of a run, for people and for programs. */
#include "base/file.h"
#include "cli/options.h"
#include "engine/saved.h"

#include <fcntl.h>

enum { REPORT_VERSION = 1 };

static const struct {
    const char *key, *words;
    size_t offset;
    bool always_shown;
} counts[] = {
    {"received", "received", offsetof(cv_books, received), true},
    {"repeated", "seen before", offsetof(cv_books, repeated)},
    {"filtered", "filtered", offsetof(cv_books, filtered)},
    {"rejected", "rejected", offsetof(cv_books, rejected)},
    {"written", "written", offsetof(cv_books, written), true},
    {"inputs", "inputs", offsetof(cv_books, inputs)},
    {"skipped_inputs", "skipped", offsetof(cv_books, skipped_inputs)},
    {"failed_inputs", "failed", offsetof(cv_books, failed_inputs)},
    {"requests", "requests", offsetof(cv_books, requests)},
    {"retries", "retries", offsetof(cv_books, retries)},
};

static int64_t count_of(const cv_books *books, size_t which) {
    return *(const int64_t *)((const char *)books + counts[which].offset);
}

void cv_print_summary(const cv_log *log, const cv_plan *plan, const cv_books *books) {
    /* Counts are no secrets, though one may be spelled like a variable in a query. */
    const cv_log plain = {log->most_detail, log->write, log->host};
    CV_AUTO(cv_buf) line = {0};
    for (size_t i = 0; i < plan->stream_count; i++) {
        if (!books[i].ran)
            continue;
        line.len = 0;
        if (books[i].has_total)
            cv_buf_printf(&line, "total %llu", (unsigned long long)books[i].total);
        for (size_t which = 0; which < CV_COUNT(counts); which++)
            if (counts[which].always_shown || count_of(&books[i], which))
                cv_buf_printf(&line, "%s%s %lld", line.len ? ", " : "", counts[which].words,
                              (long long)count_of(&books[i], which));
        cv_say(&plain, CV_LOG_INFO, "%s: %s%s%s", plan->streams[i].name, cv_buf_cstr(&line),
               books[i].resumed ? "; went on from a checkpoint" : "",
               books[i].complete ? "" : "; NOT COMPLETE");
    }
}

static void add_flag(cv_buf *out, const char *key, bool value) {
    cv_buf_adds(cv_save_key(out, key), value ? "true" : "false");
}

bool cv_write_report(const char *path, const cv_plan *plan, const cv_books *books, cv_exit status,
                     cv_nanos elapsed, cv_err *err) {
    CV_AUTO(cv_buf) out = {0};
    cv_buf_addc(&out, '{');
    cv_save_int(&out, "version", REPORT_VERSION);
    cv_save_int(&out, "exit", status);
    cv_buf_printf(cv_save_key(&out, "seconds"), "%.3f", (double)elapsed / CV_SECOND);
    cv_buf_addc(cv_save_key(&out, "streams"), '{');
    for (size_t i = 0; i < plan->stream_count; i++) {
        if (!books[i].ran)
            continue;
        cv_buf_addc(cv_save_key(&out, plan->streams[i].name), '{');
        add_flag(&out, "complete", books[i].complete);
        add_flag(&out, "resumed", books[i].resumed);
        if (books[i].has_total)
            cv_save_int(&out, "total", (int64_t)books[i].total);
        else
            cv_json_write(cv_save_key(&out, "total"), NULL);
        for (size_t which = 0; which < CV_COUNT(counts); which++)
            cv_save_int(&out, counts[which].key, count_of(&books[i], which));
        cv_buf_addc(&out, '}');
    }
    cv_buf_adds(&out, "}}\n");
    CV_AUTO(cv_fd) fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    return fd >= 0 ? cv_fd_write_all(fd, path, cv_buf_str(&out), err)
                   : cv_fail_errno(err, "cannot write %s", path);
}
