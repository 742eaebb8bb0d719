/* Compiles and runs a script within its limits. */
#include "lang/js/state.h"

#include "base/encode.h"
#include "base/file.h"

#include <malloc.h>

/* Past its limit a script gets this much more, so that the error itself can be made. */
#define ERROR_ROOM_BYTES (256 * CV_KIB)
/* QuickJS polls the clock by steps, not time, so work on large values checks it too. */
#define LARGE_BLOCK_BYTES (256 * CV_KIB)

/* With no stack, no function can start, until the next cv_js_enter. */
static void halt(cv_js *js) {
    JS_SetMaxStackSize(js->runtime, 1);
}

/* An async function turns an interrupt into a rejection, so it must not be called again. */
static int is_late(JSRuntime *runtime, void *opaque) {
    cv_js *js = opaque;
    js->out_of_time = cv_now() > js->deadline;
    if (js->out_of_time)
        halt(js);
    return js->out_of_time;
}

static bool may_take(const JSMallocState *state, size_t size) {
    cv_js *js = state->opaque;
    size_t limit = (size_t)js->options.memory + (js->out_of_memory ? ERROR_ROOM_BYTES : 0);
    if (size > limit || state->malloc_size > limit - size) {
        js->out_of_memory = true;
        return false;
    }
    return size < LARGE_BLOCK_BYTES || !is_late(js->runtime, js);
}

static void *take_block(JSMallocState *state, size_t size) {
    void *block = may_take(state, size) ? malloc(size) : NULL;
    state->malloc_size += malloc_usable_size(block);
    return block;
}

static void release_block(JSMallocState *state, void *block) {
    state->malloc_size -= malloc_usable_size(block);
    free(block);
}

static void *resize_block(JSMallocState *state, void *block, size_t size) {
    if (size == 0) {
        release_block(state, block);
        return NULL;
    }
    size_t old_size = malloc_usable_size(block);
    block = size <= old_size || may_take(state, size - old_size) ? realloc(block, size) : NULL;
    if (block)
        state->malloc_size += malloc_usable_size(block) - old_size;
    return block;
}

static size_t block_size(const void *block) {
    return malloc_usable_size((void *)block);
}

void cv_js_enter(cv_js *js) {
    js->deadline = cv_now() + CV_MIN(js->options.timeout, CV_NEVER / 2);
    js->out_of_time = js->out_of_memory = false;
    JS_UpdateStackTop(js->runtime);
    JS_SetMaxStackSize(js->runtime, CV_JS_STACK_BYTES);
}

void cv_js_begin(cv_js *js) {
    js->generation++;
    js->spellings.count = js->spelled.len = 0;
    cv_js_enter(js);
}

JSContext *cv_js_context(cv_js *js) {
    return js->context;
}

void cv_js_value_drop(cv_js_value *value) {
    if (value->context)
        JS_FreeValue(value->context, value->value);
    value->context = NULL;
}

static void destroy(void *object) {
    cv_js *js = object;
    JS_FreeValue(js->context, js->program);
    JS_FreeValue(js->context, js->big_int);
    JS_FreeAtom(js->context, js->length);
    JS_FreeAtom(js->context, js->to_json);
    JS_FreeContext(js->context);
    JS_FreeRuntime(js->runtime);
    free(js->spellings.at);
    cv_buf_drop(&js->spelled);
}

/* QuickJS refuses a call of more than 65,534 arguments, so String.fromCharCode(...bytes) becomes a
 * call of String.fromCharCode.$, which takes the list whole. Every column stays where it was. */
JSValue cv_js_evaluate(cv_js *js, cv_buf *source, const char *name, int flags) {
    const cv_str spread = CV_STR("String.fromCharCode(..."), whole = CV_STR(".$( ");
    cv_str text = {cv_buf_cstr(source), source->len};
    for (char *at = (char *)text.ptr; (at = strstr(at, spread.ptr));) {
        at += spread.len;
        memcpy(at - whole.len, whole.ptr, whole.len);
    }
    return JS_Eval(js->context, text.ptr, text.len, name, flags);
}

static JSValue evaluate_own(cv_js *js, const char *text) {
    return JS_Eval(js->context, text, strlen(text), PRELUDE_NAME, JS_EVAL_TYPE_GLOBAL);
}

static cv_js *create(cv_arena *arena, const cv_js_options *options) {
    static const JSMallocFunctions allocator = {take_block, release_block, resize_block,
                                                block_size};
    cv_js *js = CV_ARENA_NEW(arena, cv_js);
    js->options = *options;
    js->options.timeout = options->timeout ? options->timeout : CV_JS_DEFAULT_TIMEOUT;
    js->options.memory = CV_JS_DEFAULT_MEMORY; /* until the built-ins are in place */
    js->deadline = CV_NEVER;
    js->runtime = cv_allocated(JS_NewRuntime2(&allocator, js));
    JS_SetInterruptHandler(js->runtime, is_late, js);
    js->context = cv_allocated(JS_NewContext(js->runtime));
    JS_SetContextOpaque(js->context, js);
    js->program = JS_UNDEFINED;
    js->big_int = evaluate_own(js, "BigInt");
    js->length = JS_NewAtom(js->context, "length");
    js->to_json = JS_NewAtom(js->context, "toJSON");
    CV_AUTO(cv_js_value) plain = {js->context, JS_NewObject(js->context)};
    js->plain_class = JS_GetClassID(plain.value);
    cv_arena_defer(arena, destroy, js);
    return js;
}

bool cv_js_compile(cv_arena *arena, const cv_source *source, const cv_js_options *options,
                   cv_js **out, cv_err *err) {
    cv_js *js = create(arena, options);
    js->source = *source;
    js->source.text.ptr = cv_arena_str(arena, source->text);
    if (!cv_js_add_globals(js))
        return cv_js_fail(js, err);
    CV_AUTO(cv_js_value) own = {js->context,
                                evaluate_own(js, options->prelude ? options->prelude : "")};
    if (JS_IsException(own.value))
        return cv_js_fail(js, err);
    CV_AUTO(cv_buf) text = {0};
    cv_buf_add(&text, source->text);
    js->program = cv_js_evaluate(js, &text, SCRIPT_NAME, JS_EVAL_FLAG_COMPILE_ONLY);
    if (JS_IsException(js->program))
        return cv_js_fail(js, err);
    if (options->memory)
        js->options.memory = options->memory;
    *out = js;
    return true;
}

/* Runs the jobs that promises have left, and puts a promise's outcome in its place. */
static JSValue settle(cv_js *js, JSValueConst result) {
    for (JSContext *context; !JS_IsException(result) && JS_IsJobPending(js->runtime);) {
        if (is_late(js->runtime, js) || js->out_of_memory)
            return JS_Throw(js->context, JS_NULL);
        if (JS_ExecutePendingJob(js->runtime, &context) < 0)
            return JS_EXCEPTION;
    }
    if (js->out_of_time && !JS_IsException(result))
        return JS_Throw(js->context, JS_NULL);
    switch ((int)JS_PromiseState(js->context, result)) {
    case JS_PROMISE_PENDING:
        return JS_ThrowTypeError(js->context, "the promise that was returned never settles");
    case JS_PROMISE_REJECTED:
        return JS_Throw(js->context, JS_PromiseResult(js->context, result));
    case JS_PROMISE_FULFILLED:
        return JS_PromiseResult(js->context, result);
    default:
        return JS_DupValue(js->context, result);
    }
}

/* What a failed call has left queued must not run in the next one. */
static void discard_jobs(cv_js *js) {
    halt(js);
    for (JSContext *context; JS_IsJobPending(js->runtime);)
        if (JS_ExecutePendingJob(js->runtime, &context) < 0)
            JS_FreeValue(js->context, JS_GetException(js->context));
    cv_js_enter(js);
}

static bool finish(cv_js *js, JSValue returned, cv_js_value *out, cv_err *err) {
    JSValue result = settle(js, returned);
    JS_FreeValue(js->context, returned);
    if (JS_IsException(result)) {
        cv_js_fail(js, err);
        discard_jobs(js);
        return false;
    }
    if (out)
        *out = (cv_js_value){js->context, result};
    else
        JS_FreeValue(js->context, result);
    return true;
}

bool cv_js_start(cv_js *js, cv_js_value *completion, cv_err *err) {
    JSValue program = js->program;
    js->program = JS_UNDEFINED;
    cv_js_enter(js);
    return finish(js, JS_EvalFunction(js->context, program), completion, err);
}

/* The name is evaluated, as what 'const' and 'let' declare is not on the global object. */
bool cv_js_function(cv_js *js, const char *name, cv_js_value *out) {
    cv_js_enter(js);
    JSValue function = evaluate_own(js, name);
    if (JS_IsFunction(js->context, function)) {
        *out = (cv_js_value){js->context, function};
        return true;
    }
    JS_FreeValue(js->context, JS_IsException(function) ? JS_GetException(js->context) : function);
    return false;
}

bool cv_js_call(cv_js *js, JSValueConst function, int count, JSValueConst *arguments,
                cv_js_value *out, cv_err *err) {
    for (int i = 0; i < count; i++)
        if (JS_IsException(arguments[i]))
            return cv_js_fail(js, err);
    cv_js_enter(js);
    return finish(js, JS_Call(js->context, function, JS_UNDEFINED, count, arguments), out, err);
}
