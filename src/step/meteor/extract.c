/* The extract step: makes a request, and gives the reply to a script that emits entities. */
#include "step/meteor/meteor.h"

enum { SCOPE, REQUEST, RESPONSE };
static const char *const globals[] = {"recipe_scope", "request", "response", NULL};

typedef struct {
    const char *scope;
    cv_meteor_request request;
    cv_statuses success;
    cv_meteor_script *before, *script;
} extractor;

static bool as_success_codes(cv_decoder *d, const cv_node *node, const cv_field *field, void *out,
                             cv_err *err) {
    const cv_statuses *codes = out;
    if (!cv_as_statuses(d, node, field, out, err))
        return false;
    for (size_t i = 0; i < codes->count; i++)
        if (!cv_status_is_success(codes->at[i].least) || !cv_status_is_success(codes->at[i].most))
            return cv_fail_at(err, node->pos, "each must be from 200 to 299");
    return true;
}
CV_TAKES(as_success_codes, .like = cv_as_statuses);

#define AT(member) offsetof(extractor, member)
static const cv_field fields[] = {
    {"scope", cv_as_text, AT(scope), "The script's recipe_scope", .flags = CV_REQUIRED},
    {"request", cv_meteor_as_request, AT(request), "The first request, as a Meteor recipe has it",
     .flags = CV_REQUIRED},
    {"success_codes", as_success_codes, AT(success), "The statuses that are no failure", "200"},
    {"before_script", cv_meteor_as_script, AT(before), "Runs first, and may change the request"},
    {"script", cv_meteor_as_script, AT(script), "Takes the response, and emits entities",
     .flags = CV_REQUIRED},
    {0},
};

/* The variant says whether it has `data`, as an asset does. */
static cv_tengo_value new_entity(const cv_tengo_call *call) {
    cv_tengo *vm = call->vm;
    if (!cv_tengo_arg_str(call, 0).len)
        return cv_tengo_raise(vm, "%s: the type must not be empty", call->function->name);
    cv_tengo_value entity = cv_tengo_map(vm, 6);
    cv_tengo_put(vm, entity, CV_STR("type"), cv_tengo_to_string(vm, call->args[0]));
    cv_tengo_put(vm, entity, CV_STR("properties"), cv_tengo_map(vm, 0));
    if (call->function->variant)
        cv_tengo_put(vm, entity, CV_STR("data"), cv_tengo_map(vm, 0));
    return entity;
}

static cv_tengo_value emit(const cv_tengo_call *call) {
    cv_meteor_script *script = call->host;
    cv_tengo_value entity = call->args[0];
    if (!cv_tengo_is_map(entity))
        return cv_tengo_bad_argument(call, 0, "map");
    cv_buf *out = cv_meteor_record_begin(script);
    cv_err err;
    cv_buf_addc(out, '{');
    if (!cv_meteor_write_edges(call->vm, entity, call->args + 1, call->count - 1, out, &err) ||
        !cv_meteor_write_entity(call->vm, entity, CV_EXTRAS_ARE_PROPERTIES, out, &err))
        return cv_tengo_raise(call->vm, "emit: %s", err.text);
    cv_buf_addc(out, '}');
    return cv_meteor_record_end(script);
}

static const cv_tengo_function functions[] = {
    {"new_entity", new_entity, 1, 1},
    {"new_asset", new_entity, 1, 1, .variant = true},
    {"emit", emit, 1, CV_TENGO_ANY_COUNT},
    {"execute_request", cv_meteor_execute_request, 1, CV_TENGO_ANY_COUNT, .waits = true},
    {"exit", cv_meteor_exit, 0, CV_TENGO_ANY_COUNT},
    {0},
};

static bool compile(cv_decoder *d, const cv_node *node, void **step, cv_err *err) {
    extractor *e = *step = CV_ARENA_NEW(d->arena, extractor);
    if (!cv_decode(d, node, fields, e, err))
        return false;
    e->script->success = e->success;
    if (e->before) {
        e->before->success = e->success;
        if (!cv_meteor_script_compile(d, e->before, globals, functions, err))
            return cv_wrap(err, "before_script");
    }
    return cv_meteor_script_compile(d, e->script, globals, functions, err) ||
           cv_wrap(err, "script");
}

/* shown gets what the script sees of the request. */
static bool run_script(const extractor *e, cv_meteor_script *script,
                       const cv_meteor_request *request, cv_json *shown, cv_err *err) {
    cv_tengo *vm = script->vm;
    script->text.len = 0;
    cv_meteor_request_write(request, script->source.text, &script->text);
    if (!cv_json_parse(shown, cv_buf_str(&script->text), err))
        return false;
    cv_tengo_set_global(vm, SCOPE, cv_tengo_string(vm, cv_str_of(e->scope)));
    cv_tengo_set_global(vm, REQUEST, cv_tengo_from_json(vm, shown->root, CV_TENGO_KEEP_DIGITS));
    return cv_meteor_script_run(script, err);
}

static bool prepare_request(const extractor *e, cv_arena *arena, cv_meteor_request *request,
                            cv_err *err) {
    cv_meteor_script *script = e->before;
    CV_AUTO(cv_json) shown = {0};
    if (!run_script(e, script, request, &shown, err))
        return false;
    if (cv_emit_closed(script->out) ||
        (cv_meteor_script_parse(script, cv_tengo_global(script->vm, REQUEST), err) &&
         cv_meteor_request_update(arena, shown.root, script->json.root, request, err)))
        return true;
    err->pos = script->source.start;
    return cv_wrap(err, "request");
}

static bool apply(void *step, const cv_scope *scope, cv_emitter *out, cv_err *err) {
    const extractor *e = step;
    CV_AUTO(cv_arena) arena = {0};
    CV_AUTO(cv_json) shown = {0};
    cv_meteor_request request = e->request;
    cv_tengo_value response;
    if (e->before) {
        cv_meteor_script_begin(e->before, scope, out);
        if (!prepare_request(e, &arena, &request, err))
            return cv_wrap(err, "before_script");
    }
    cv_meteor_script_begin(e->script, scope, out);
    if (!cv_meteor_fetch(e->script, &request, &response, err))
        return false;
    cv_tengo_set_global(e->script->vm, RESPONSE, response);
    return run_script(e, e->script, &request, &shown, err) || cv_wrap(err, "script");
}

const cv_step_type cv_meteor_step = {
    .name = "extract",
    .doc = "Makes a request, and has a Tengo script emit entities and make further requests",
    .fields = fields,
    .emits = CV_EMITS_RECORDS,
    .compile = compile,
    .apply = apply,
    .reads_a_list = true,
};
