/* The processor custom.javascript: process(rec) gives the record back, or null to drop it. */
#include "base/file.h"
#include "lang/js/opencdc.h"
#include "lang/js/reload.h"
#include "step/opencdc/opencdc.h"

typedef struct {
    cv_source source;
    const char *path;
    cv_js_options options;
    cv_js_reloader reloader;
    cv_record_script script;
} settings;

static const cv_field fields[] = {
    {"script", cv_as_source, offsetof(settings, source), "The script; ${NAME} is replaced in it"},
    {"script.path", cv_as_text, offsetof(settings, path), "A file that holds the script"},
    {"timeout", cv_as_duration, offsetof(settings, options.timeout), "The time for each record",
     "5s", CV_POSITIVE},
    {"memory", cv_as_size, offsetof(settings, options.memory), "The most that the script may hold",
     "2GiB", CV_POSITIVE},
    {0},
};

static bool load(void *handle, cv_arena *arena, cv_err *err) {
    settings *s = handle;
    return cv_record_script_load(arena, &s->source, s->options, "process", &s->script, err);
}

static void restart(void *handle) {
    cv_js_reloader_restart(&((settings *)handle)->reloader);
}

static bool prepare(cv_decoder *d, const cv_node *node, void *handle, cv_err *err) {
    settings *s = handle;
    s->options.log = d->log;
    if (!s->path == !s->source.text.ptr)
        return cv_fail_at(err, node->pos, "give either 'script' or 'script.path'");
    return (!s->path || cv_source_read(d->arena, s->path, cv_node_get(node, "script.path")->pos,
                                       &s->source, err)) &&
           cv_js_reloader_open(&s->reloader, d->arena, load, s, err);
}

static bool apply(void *handle, cv_work *work, cv_err *err) {
    settings *s = handle;
    const cv_record_script *script = &s->script;
    if (!cv_js_reloader_use(&s->reloader, err))
        return false;
    cv_js_begin(script->js);
    CV_AUTO(cv_js_value) given = {cv_js_context(script->js),
                                  cv_record_to_script(script, work->run, &work->record)};
    CV_AUTO(cv_js_value) result = {0};
    if (!cv_js_call(script->js, script->function.value, 1, &given.value, &result, err))
        return false;
    if (JS_IsNull(result.value) || JS_IsUndefined(result.value)) {
        work->fate = CV_RECORD_IS_DROPPED;
        return true;
    }
    cv_opencdc made = {.metadata = cv_gt_new_map(work->run, CV_GT_STRING_MAP)};
    if (!cv_record_from_script(script, work->run, result.value, &made, err))
        return false;
    if (made.position.len && !cv_str_eq(made.position, work->record.position))
        return cv_fail(err, "the script changed the record's Position");
    made.position = work->record.position;
    work->record = made;
    return true;
}

const cv_processor_type cv_custom_javascript = {
    "custom.javascript", fields, sizeof(settings), prepare, apply, .restart = restart};
