/* culvert eval js: runs a script over the JSON on standard input. */
#include "cli/cli.h"
#include "lang/js/js.h"

cv_eval_fn cv_eval_js;

static bool print_line(cv_js *js, JSValueConst value, void *owner, cv_err *err) {
    cv_buf *out = owner;
    size_t start = out->len;
    if (!cv_js_write(js, value, CV_JS_OMIT_UNDEFINED, out, err)) {
        out->len = start;
        return false;
    }
    cv_buf_addc(out, '\n');
    return true;
}

static bool run(cv_js *js, yyjson_val *input, cv_buf *out, cv_err *err) {
    JSContext *context = cv_js_context(js);
    cv_js_begin(js);
    CV_AUTO(cv_js_value) item = {context, cv_js_from_json(js, input)};
    if (JS_IsException(item.value))
        return cv_js_fail(js, err);
    CV_AUTO(cv_js_value) global = {context, JS_GetGlobalObject(context)};
    CV_AUTO(cv_js_value) scope = {context, JS_NewObject(context)};
    JS_SetPropertyStr(context, global.value, "item", JS_DupValue(context, item.value));
    JS_SetPropertyStr(context, global.value, "input", JS_DupValue(context, item.value));
    JS_SetPropertyStr(context, scope.value, "input", JS_DupValue(context, item.value));
    JS_SetPropertyStr(context, scope.value, "response", JS_NULL);
    JS_SetPropertyStr(context, scope.value, "index", JS_NewInt32(context, 0));

    CV_AUTO(cv_js_value) completion = {0};
    CV_AUTO(cv_js_value) process = {0};
    CV_AUTO(cv_js_value) result = {0};
    if (!cv_js_start(js, &completion, err))
        return false;
    if (!cv_js_function(js, "process", &process))
        return print_line(js, completion.value, out, err);
    JSValue arguments[] = {item.value, scope.value};
    return cv_js_call(js, process.value, CV_COUNT(arguments), arguments, &result, err) &&
           cv_js_each_record(js, result.value, print_line, out, err);
}

cv_exit cv_eval_js(const cv_source *source, const cv_log *log, cv_buf *out, cv_err *err) {
    CV_AUTO(cv_arena) arena = {0};
    CV_AUTO(cv_json) input = {0};
    cv_js *js;
    if (!cv_js_compile(&arena, source, &(cv_js_options){.log = log}, &js, err) ||
        !cv_eval_read_input(&input, err))
        return CV_EXIT_USAGE;
    return run(js, input.root, out, err) ? CV_EXIT_OK : CV_EXIT_FAILED;
}
