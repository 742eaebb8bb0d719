/* script */
#include "lang/tengo/tengo.h"
#include "fuzz.h"

static cv_tengo_value emit(const cv_tengo_call *call) {
    fuzz_case *c = call->host;
    c->out.len = 0;
    if (cv_tengo_to_json(call->vm, call->args[0], true, &c->out, &c->err))
        CHECK(is_json(cv_buf_str(&c->out)));
    return cv_tengo_undefined();
}

static void fuzz(fuzz_case *c) {
    static const cv_tengo_function functions[] = {{"emit", emit, 1, 1}, {0}};
    cv_source source = {next_part(c)};
    cv_tengo_options options = {
        .functions = functions, .host = c, .limits = {10 * CV_MILLISECOND, CV_MIB}};
    cv_tengo *vm;
    if (!cv_tengo_compile(&source, &options, &vm, &c->err))
        return;
    if (cv_tengo_run(vm, &c->err)) {
        cv_tengo_reset(vm);
        cv_tengo_run(vm, &c->err);
    }
    cv_tengo_free(vm);
}
