/* Defaults, choices and reflection. */
#include "lang/gotemplate/function.h"

static cv_gt_value or_default(const cv_gt_call *c) {
    return c->args[c->count > 1 && cv_gt_is_true(c->run, c->args[1])];
}

static size_t first_with_truth(const cv_gt_call *c, bool truth) {
    size_t i = 0;
    while (i < c->count && cv_gt_is_true(c->run, c->args[i]) != truth)
        i++;
    return i;
}

static cv_gt_value coalesce(const cv_gt_call *c) {
    size_t i = first_with_truth(c, true);
    if (i < c->count)
        return c->args[i];
    return c->count && c->args[0].kind == CV_GT_NONE ? c->args[0] : cv_gt_nil();
}

static cv_gt_value all(const cv_gt_call *c) {
    return cv_gt_bool(first_with_truth(c, false) == c->count);
}

static cv_gt_value any(const cv_gt_call *c) {
    return cv_gt_bool(first_with_truth(c, true) < c->count);
}

static cv_gt_value ternary(const cv_gt_call *c) {
    return c->args[!c->args[2].truth];
}

static cv_gt_value fail(const cv_gt_call *c) {
    return cv_gt_fail(c->run, "%.*s", CV_FMT(c->args[0].text));
}

enum { TYPE, KIND, TYPE_OR_POINTER };

static cv_gt_value name_of(const cv_gt_call *c) {
    cv_gt_value value = c->args[c->count - 1];
    return cv_gt_string(cv_str_of((c->variant == KIND ? cv_gt_kind_name : cv_gt_type_name)(value)));
}

static cv_gt_value name_is(const cv_gt_call *c) {
    cv_str name = name_of(c).text, wanted = c->args[0].text;
    bool points_at_it = c->variant == TYPE_OR_POINTER && cv_str_starts(name, "*") &&
                        cv_str_eq(cv_str_from(name, 1), wanted);
    return cv_gt_bool(points_at_it || cv_str_eq(name, wanted));
}

static cv_gt_value deep_equal(const cv_gt_call *c) {
    return cv_gt_bool(cv_gt_deep_equal(c->run, c->args[0], c->args[1]));
}

const cv_gt_function cv_gt_logic_functions[] = {
    {"default", or_default, {ARG_MAYBE}, ARG_MAYBE},
    {"coalesce", coalesce, .rest = ARG_MAYBE},
    {"all", all, .rest = ARG_MAYBE},
    {"any", any, .rest = ARG_MAYBE},
    {"ternary", ternary, {ARG_MAYBE, ARG_MAYBE, ARG_BOOL}},
    {"fail", fail, {ARG_STRING}},
    {"typeOf", name_of, {ARG_MAYBE}, .variant = TYPE},
    {"kindOf", name_of, {ARG_MAYBE}, .variant = KIND},
    {"typeIs", name_is, {ARG_STRING, ARG_MAYBE}, .variant = TYPE},
    {"typeIsLike", name_is, {ARG_STRING, ARG_MAYBE}, .variant = TYPE_OR_POINTER},
    {"kindIs", name_is, {ARG_STRING, ARG_MAYBE}, .variant = KIND},
    {"deepEqual", deep_equal, {ARG_MAYBE, ARG_MAYBE}},
    {0},
};
