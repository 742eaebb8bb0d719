/* culvert eval tengo: emit(value) prints a line of JSON, with sorted keys. */
#include "base/file.h"
#include "cli/cli.h"
#include "lang/tengo/printer.h"

#include <errno.h>
#include <unistd.h>

#define FLUSH_BYTES (64 * CV_KIB)

typedef struct {
    cv_tengo_printer printer;
    cv_buf *out;
} session;

static cv_tengo_value emit(const cv_tengo_call *call) {
    session *s = call->host;
    cv_err err;
    if (!cv_tengo_to_json(call->vm, call->args[0], true, s->out, &err))
        return cv_tengo_raise(call->vm, "emit: %s", err.text);
    cv_buf_addc(s->out, '\n');
    if (s->out->len < FLUSH_BYTES)
        return cv_tengo_undefined();
    bool written = cv_fd_write_all(STDOUT_FILENO, "standard output", cv_buf_str(s->out), &err);
    s->out->len = 0;
    if (written)
        return cv_tengo_undefined();
    return errno == EPIPE ? cv_tengo_exit(call->vm) : cv_tengo_raise(call->vm, "%s", err.text);
}

static void print(void *host, cv_str text) {
    cv_tengo_printer_add(&((session *)host)->printer, text);
}

cv_exit cv_eval_tengo(const cv_source *source, const cv_log *log, cv_buf *out, cv_err *err) {
    static const cv_tengo_function functions[] = {{"emit", emit, 1, 1, .waits = true}, {0}};
    session s = {.printer.log = log, .out = out};
    cv_tengo_options options = {.functions = functions, .print = print, .host = &s};
    cv_tengo *vm;
    if (!cv_tengo_compile(source, &options, &vm, err))
        return CV_EXIT_USAGE;
    bool ran = cv_tengo_run(vm, err);
    cv_tengo_printer_flush(&s.printer);
    cv_tengo_free(vm);
    return ran ? CV_EXIT_OK : CV_EXIT_FAILED;
}
