/* The filter step: keeps the items for which a JSONPath filter expression holds. */
#include "lang/jsonpath/jsonpath.h"
#include "step/step.h"

/* Blanks a "?" or "$[?" and its "]", so that errors keep their columns. */
static cv_str without_selector(cv_arena *arena, cv_str text) {
    char *copy = cv_arena_str(arena, text);
    cv_str bare = cv_str_trim((cv_str){copy, text.len});
    if (cv_str_starts(bare, "?")) {
        copy[bare.ptr - copy] = ' ';
    } else if (cv_str_starts(bare, "$[?") && cv_str_ends(bare, "]")) {
        memset(copy + (bare.ptr - copy), ' ', CV_STR("$[?").len);
        bare.len--;
    }
    return bare.len ? (cv_str){copy, (size_t)(bare.ptr - copy) + bare.len} : bare;
}

static bool compile(cv_decoder *d, const cv_node *node, void **step, cv_err *err) {
    cv_source source;
    const cv_jsonpath *test;
    if (!cv_decode_scalar(d, node, 0, &source, err))
        return false;
    source.text = without_selector(d->arena, source.text);
    if (!cv_jsonpath_compile_test(d->arena, &source, &test, err))
        return false;
    *step = (void *)test;
    return true;
}

static bool apply(void *step, const cv_scope *scope, cv_emitter *out, cv_err *err) {
    bool holds;
    if (!cv_jsonpath_test(step, scope->item, &holds, err))
        return false;
    if (holds)
        cv_emit_value(out, scope->item);
    return true;
}

const cv_step_type cv_filter_step = {
    .name = "filter",
    .doc = "Keeps the items for which a JSONPath filter expression holds, such as @.total > 0",
    .emits = CV_EMITS_ITS_INPUT,
    .takes = {.scalar = "a test"},
    .compile = compile,
    .apply = apply,
};
