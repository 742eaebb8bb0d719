#include "config/field.h"
#include "lang/jolt/operation.h"

/* One huge record must not hold its memory for the rest of a long run. */
#define KEPT_BYTES (16 * CV_MIB)

static const jolt_operation *const operations[] = {
    &cv_jolt_shift,          &cv_jolt_default,       &cv_jolt_remove,
    &cv_jolt_sort,           &cv_jolt_cardinality,   &cv_jolt_modify_overwrite,
    &cv_jolt_modify_default, &cv_jolt_modify_define,
};

typedef struct {
    const jolt_operation *operation;
    void *compiled;
} chain_link;

struct cv_jolt {
    jolt_run run; /* its memory serves one record after another */
    yyjson_val *context;
    size_t count;
    chain_link links[];
};

static void drop_json(void *json) {
    cv_json_drop(json);
}

bool cv_jolt_constant(jolt_compiler *c, const cv_node *node, yyjson_val **out) {
    CV_AUTO(cv_buf) text = {0};
    cv_node_write_json(node, &text);
    cv_json *json = CV_ARENA_NEW(c->arena, cv_json);
    cv_arena_defer(c->arena, drop_json, json);
    if (!cv_json_parse(json, cv_buf_str(&text), c->err))
        return cv_fail_at(c->err, node->pos, "%s", c->err->text);
    *out = json->root;
    return true;
}

static bool find_operation(const cv_node *name, const jolt_operation **out, cv_err *err) {
    const char *names[CV_COUNT(operations)];
    for (size_t i = 0; i < CV_COUNT(operations); i++) {
        *out = operations[i];
        names[i] = operations[i]->name;
        if (cv_str_is(name->text, names[i]))
            return true;
    }
    cv_fail_unknown(err, name->pos, "operation", name->text.ptr, names, CV_COUNT(names),
                    sizeof *names);
    return false;
}

/* Other keys are let be: people use them for comments. */
static bool compile_link(jolt_compiler *c, const cv_node *node, chain_link *out) {
    const cv_node *name = cv_node_get(node, "operation"), *spec = cv_node_get(node, "spec");
    if (!cv_node_text(name))
        return cv_fail_at(c->err, node->pos, "expected {\"operation\": NAME, \"spec\": {…}}");
    if (!find_operation(name, &out->operation, c->err))
        return false;
    const jolt_operation *operation = out->operation;
    if (!operation->compile)
        return true;
    if (!spec)
        return cv_fail_at(c->err, node->pos, "%s needs a 'spec'", operation->name);
    return (cv_expect(spec, CV_MAP, c->err) &&
            operation->compile(c, operation, spec, &out->compiled)) ||
           cv_wrap(c->err, "%s", operation->name);
}

static void drop_run(void *object) {
    jolt_run *run = object;
    cv_arena_drop(&run->arena);
    cv_buf_drop(&run->text);
    cv_regex_cache_drop(&run->patterns);
}

bool cv_jolt_compile(cv_arena *arena, const cv_node *chain, cv_jolt_options options, cv_jolt **out,
                     cv_err *err) {
    if (chain->kind != CV_LIST || chain->count == 0)
        return cv_fail_at(err, chain->pos,
                          "expected a list of operations, such as [{\"operation\": \"shift\", "
                          "\"spec\": {…}}]");
    jolt_compiler c = {.arena = arena, .options = options, .err = err};
    cv_jolt *jolt = cv_arena_alloc(arena, sizeof *jolt + chain->count * sizeof *jolt->links);
    jolt->run.flavor = options.flavor;
    cv_arena_defer(arena, drop_run, &jolt->run);
    if (options.context && !(cv_expect(options.context, CV_MAP, err) &&
                             cv_jolt_constant(&c, options.context, &jolt->context)))
        return cv_wrap(err, "context");
    CV_EACH (node, chain)
        if (!compile_link(&c, node, &jolt->links[jolt->count++]))
            return false;
    *out = jolt;
    return true;
}

static void start_run(cv_jolt *jolt, yyjson_val *input, cv_err *err) {
    jolt_run *run = &jolt->run;
    if (run->bytes > KEPT_BYTES)
        cv_arena_drop(&run->arena);
    cv_arena_reset(&run->arena);
    run->views = NULL;
    run->bytes = run->padding = 0;
    run->err = err;
    run->failed = false;
    run->context = jolt->context;
    if (!input)
        return;
    if (!run->context)
        run->context = &cv_jolt_new(run, YYJSON_TYPE_OBJ, 1)->head;
    *cv_jolt_slot(run, cv_jolt_open(run, &run->context), CV_STR("input")) = input;
}

bool cv_jolt_apply(cv_jolt *jolt, yyjson_val *document, yyjson_val *input, cv_buf *out,
                   cv_err *err) {
    jolt_run *run = &jolt->run;
    start_run(jolt, input, err);
    document = document ? document : cv_jolt_null();
    for (const chain_link *link = jolt->links; link < jolt->links + jolt->count; link++) {
        link->operation->apply(run, link->compiled, &document);
        if (run->failed)
            return cv_wrap(err, "%s", link->operation->name);
    }
    size_t start = out->len;
    cv_jolt_write(run, document, out);
    if (run->failed)
        out->len = start;
    return !run->failed;
}
