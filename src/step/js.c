/* The js step: a script's process(item, context) changes, drops or multiplies each item. */
#include "lang/js/js.h"

#include "lang/js/reload.h"
#include "step/step.h"

/* Down to response.body.*, so that reading a page's total does not convert its items. */
enum { LAZY_RESPONSE_LEVELS = 2 };
enum { INPUT, RESPONSE };

typedef struct {
    cv_script code;
    cv_js_options options;

    cv_js_reloader reloader;
    cv_js *js;
    cv_js_value process, context;
    const cv_scope *scope;  /* of the call in hand */
    cv_js_value members[2]; /* its INPUT and RESPONSE, once the script has read them */
    uint64_t page;          /* whose items share that RESPONSE, so that it is converted once */
} script;

static const cv_field fields[] = {
    CV_SCRIPT_FIELDS,
    {"timeout", cv_as_duration, offsetof(script, options.timeout), "The time for each item", "5s",
     CV_POSITIVE},
    {"memory", cv_as_size, offsetof(script, options.memory), "The most that the script may hold",
     "512MiB", CV_POSITIVE},
    {0},
};

static JSValue get_member(JSContext *context, JSValueConst self, int count, JSValueConst *arguments,
                          int which, JSValue *data) {
    script *s = JS_GetRuntimeOpaque(JS_GetRuntime(context));
    const cv_scope *scope = s->scope;
    if (scope && !s->members[which].context) {
        yyjson_val *response =
            which == RESPONSE && scope->response ? scope->response(scope->reply) : NULL;
        JSValue value = which == INPUT
                            ? cv_js_from_json(s->js, scope->input)
                            : cv_js_from_shared_json(s->js, response, LAZY_RESPONSE_LEVELS);
        if (JS_IsException(value))
            return value;
        s->members[which] = (cv_js_value){context, value};
    }
    return scope ? JS_DupValue(context, s->members[which].value) : JS_NULL;
}

static void add_member(script *s, const char *name, int which) {
    JSContext *context = s->context.context;
    JSAtom key = JS_NewAtom(context, name);
    JS_DefinePropertyGetSet(context, s->context.value, key,
                            JS_NewCFunctionData(context, get_member, 0, which, 0, NULL),
                            JS_UNDEFINED, JS_PROP_ENUMERABLE);
    JS_FreeAtom(context, key);
}

static void release(void *step) {
    script *s = step;
    cv_js_value_drop(&s->process);
    cv_js_value_drop(&s->context);
    cv_js_value_drop(&s->members[RESPONSE]);
}

static bool load(void *step, cv_arena *arena, cv_err *err) {
    script *s = step;
    if (!cv_js_compile(arena, &s->code.source, &s->options, &s->js, err))
        return false;
    cv_arena_defer(arena, release, s);
    JSContext *context = cv_js_context(s->js);
    JS_SetRuntimeOpaque(JS_GetRuntime(context), s);
    s->context = (cv_js_value){context, JS_NewObject(context)};
    add_member(s, "input", INPUT);
    add_member(s, "response", RESPONSE);
    if (!cv_js_start(s->js, NULL, err))
        return false;
    return cv_js_function(s->js, "process", &s->process) ||
           cv_fail_at(err, s->code.source.start, "the script must define process(item, context)");
}

static bool compile(cv_decoder *d, const cv_node *node, void **step, cv_err *err) {
    script *s = *step = CV_ARENA_NEW(d->arena, script);
    s->options.log = d->log;
    return cv_script_decode(d, node, fields, &s->code, err) &&
           cv_js_reloader_open(&s->reloader, d->arena, load, s, err);
}

static void restart(void *step) {
    cv_js_reloader_restart(&((script *)step)->reloader);
}

static bool emit(cv_js *js, JSValueConst record, void *out, cv_err *err) {
    if (cv_emit_closed(out))
        return true;
    if (!cv_js_write(js, record, CV_JS_OMIT_UNDEFINED, cv_emit_begin(out), err))
        return false;
    cv_emit_end(out);
    return true;
}

static bool run(script *s, const cv_scope *scope, cv_emitter *out, cv_err *err) {
    JSContext *context = cv_js_context(s->js);
    cv_js_begin(s->js);
    JSValue index = JS_NewInt64(context, (int64_t)scope->index);
    if (JS_SetPropertyStr(context, s->context.value, "index", index) < 0)
        return cv_js_fail(s->js, err);
    CV_AUTO(cv_js_value) item = {context, cv_js_from_json(s->js, scope->item)};
    CV_AUTO(cv_js_value) result = {0};
    JSValue arguments[] = {item.value, s->context.value};
    return cv_js_call(s->js, s->process.value, CV_COUNT(arguments), arguments, &result, err) &&
           cv_js_each_record(s->js, result.value, emit, out, err);
}

static bool apply(void *step, const cv_scope *scope, cv_emitter *out, cv_err *err) {
    script *s = step;
    if (!cv_js_reloader_use(&s->reloader, err))
        return false;
    if (!scope->page || scope->page != s->page) {
        cv_js_value_drop(&s->members[RESPONSE]);
        cv_js_end_shared(s->js);
    }
    s->page = scope->page;
    s->scope = scope;
    bool done = run(s, scope, out, err);
    s->scope = NULL;
    cv_js_value_drop(&s->members[INPUT]);
    return done;
}

const cv_step_type cv_js_step = {
    .name = "js",
    .doc = "JavaScript that defines process(item, context): the script, or these settings",
    .fields = fields,
    .emits = CV_EMITS_RECORDS,
    .takes = {.has_short_form = true},
    .compile = compile,
    .apply = apply,
    .restart = restart,
};
