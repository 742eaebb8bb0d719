/* The map step: gives each item a new shape. */
#include "lang/handlebars/shape.h"
#include "step/step.h"

typedef struct {
    const cv_shape *shape;
    bool with_response;
} map;

static bool compile(cv_decoder *d, const cv_node *node, void **step, cv_err *err) {
    cv_node *tree;
    if (node->kind == CV_NULL)
        return cv_fail_at(err, node->key_pos, "it is empty; give the shape of a record");
    if (!cv_decode_tree(d, node, CV_TEMPLATE, &tree, err))
        return false;
    map *m = *step = CV_ARENA_NEW(d->arena, map);
    m->with_response = cv_mentions_response(tree);
    return cv_shape_compile(d->arena, tree, false, &m->shape, err);
}

static bool apply(void *step, const cv_scope *scope, cv_emitter *out, cv_err *err) {
    const map *m = step;
    cv_scope_context context;
    cv_scope_bind(scope, m->with_response, &context);
    if (!cv_shape_render(m->shape, &context.render, cv_emit_begin(out), err))
        return false;
    cv_emit_end(out);
    return true;
}

const cv_step_type cv_map_step = {
    .name = "map",
    .doc = "The record to make of each item: any JSON value, whose texts are templates",
    .emits = CV_EMITS_RECORDS,
    .compile = compile,
    .apply = apply,
};
