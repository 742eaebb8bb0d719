/* Compiles and runs a script so that its records flow, and the run can stop it, while it works. */
#include "step/meteor/meteor.h"

enum { RECORDS_BETWEEN_LOOKS = 64 };

#define AT(member) offsetof(cv_meteor_script, member)
static const cv_field fields[] = {
    {"source", cv_as_source, AT(source), "The script", NULL, CV_VERBATIM | CV_REQUIRED},
    {"variables", cv_as_bool, AT(has_variables),
     "Whether ${NAME} is replaced in its text; the values are secrets"},
    {"timeout", cv_as_duration, AT(limits.timeout),
     "The longest that it may compute with no record or request", "30s", CV_POSITIVE},
    {"memory", cv_as_size, AT(limits.memory), "The most that it may hold", "1024MiB", CV_POSITIVE},
    {"max_allocs", cv_as_count, AT(limits.max_allocs), "The most objects that it may make", NULL,
     CV_POSITIVE},
    {"max_const_objects", cv_as_count, AT(limits.max_const_objects),
     "The most constants that it may have", NULL, CV_POSITIVE},
    {0},
};

bool cv_meteor_as_script(cv_decoder *d, const cv_node *node, const cv_field *field, void *out,
                         cv_err *err) {
    cv_meteor_script *script = *(cv_meteor_script **)out = CV_ARENA_NEW(d->arena, cv_meteor_script);
    node = cv_long_form(d, node, "source");
    return cv_decode(d, node, fields, script, err) &&
           (!script->has_variables || cv_decode_scalar(d, cv_node_get(node, "source"),
                                                       CV_SECRET_VARIABLES, &script->source, err));
}
CV_TAKES(cv_meteor_as_script, .name = "entity script", .fields = fields, .has_short_form = true);

static void print(void *host, cv_str text) {
    cv_tengo_printer_add(&((cv_meteor_script *)host)->printer, text);
}

static void watch(void *host) {
    cv_meteor_script *script = host;
    if (script->emitted)
        cv_tengo_restart_clock(script->vm);
    script->emitted = 0;
    if (script->in_record)
        return;
    cv_nanos now = cv_now();
    if (!script->next_flush) /* a short script never flushes, so batches stay large */
        script->next_flush = now + 10 * CV_MILLISECOND;
    if (now >= script->next_flush)
        script->next_flush = cv_emit_flush(script->out);
    if (cv_emit_closed(script->out))
        cv_tengo_raise(script->vm, "the run has ended");
}

/* People who come from Meteor know an error's place in the script, so it is given too. */
static bool add_script_place(const cv_meteor_script *script, cv_err *err) {
    const cv_source *source = &script->source;
    if (err->pos.line < source->start.line || !source->start.line)
        return false;
    uint32_t line = err->pos.line - source->start.line + 1;
    uint32_t margin = line == 1 ? source->start.column - 1 : source->indent;
    cv_err plain = *err;
    return cv_fail_at(err, plain.pos, "%s (at %u:%u of the script)", plain.text, line,
                      err->pos.column - CV_MIN(margin, err->pos.column - 1));
}

static void release(void *object) {
    cv_meteor_script *script = object;
    cv_tengo_free(script->vm);
    cv_buf_drop(&script->text);
    cv_json_drop(&script->json);
}

bool cv_meteor_script_compile(cv_decoder *d, cv_meteor_script *script, const char *const *globals,
                              const cv_tengo_function *functions, cv_err *err) {
    cv_tengo_options options = {globals, functions,      cv_meteor_modules, print,
                                script,  script->limits, .watch = watch};
    script->printer.log = script->log = d->log;
    cv_arena_defer(d->arena, release, script);
    return cv_tengo_compile(&script->source, &options, &script->vm, err) ||
           add_script_place(script, err);
}

void cv_meteor_script_begin(cv_meteor_script *script, const cv_scope *scope, cv_emitter *out) {
    script->scope = scope;
    script->out = out;
    script->in_record = false;
    script->next_flush = 0;
    script->emitted = 0;
    cv_tengo_reset(script->vm);
}

bool cv_meteor_script_run(cv_meteor_script *script, cv_err *err) {
    bool ran = cv_tengo_run(script->vm, err);
    cv_tengo_printer_flush(&script->printer);
    return ran || cv_emit_closed(script->out) || add_script_place(script, err);
}

cv_buf *cv_meteor_record_begin(cv_meteor_script *script) {
    script->in_record = true;
    return cv_emit_begin(script->out);
}

cv_tengo_value cv_meteor_record_end(cv_meteor_script *script) {
    script->in_record = false;
    if (cv_tengo_stopped(script->vm))
        return cv_tengo_undefined();
    cv_emit_end(script->out);
    if (++script->emitted >= RECORDS_BETWEEN_LOOKS || cv_emit_closed(script->out))
        watch(script);
    return cv_tengo_undefined();
}

bool cv_meteor_script_parse(cv_meteor_script *script, cv_tengo_value value, cv_err *err) {
    script->text.len = 0;
    return cv_tengo_to_json(script->vm, value, false, &script->text, err) &&
           cv_json_parse_in_place(&script->json, &script->text, err);
}

cv_tengo_value cv_meteor_exit(const cv_tengo_call *call) {
    return cv_tengo_exit(call->vm);
}
