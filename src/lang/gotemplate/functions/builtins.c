/* Go's own functions for testing, comparing and indexing, and culvert's `raw`. */
#include "lang/gotemplate/function.h"

enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };

/* For `and` and `or`, the executor has stopped at the argument that decides. */
static cv_gt_value last_argument(const cv_gt_call *c) {
    return c->args[c->count - 1];
}

static cv_gt_value negation(const cv_gt_call *c) {
    return cv_gt_bool(!cv_gt_is_true(c->run, c->args[0]));
}

static cv_gt_value length(const cv_gt_call *c) {
    cv_gt_value value = c->args[0];
    if (value.kind < CV_GT_STRING || value.kind > CV_GT_MAP)
        return cv_gt_fail(c->run, "len of type %s", cv_gt_type_name(value));
    return cv_gt_int((int64_t)cv_gt_length(c->run, value));
}

static cv_gt_value index_once(cv_gt_run *run, cv_gt_value item, cv_gt_value index) {
    if (item.kind == CV_GT_MAP && index.kind == CV_GT_STRING) {
        cv_gt_value found = cv_gt_get(run, item, index.text);
        bool is_empty = found.kind == CV_GT_NONE && item.type == CV_GT_STRING_MAP;
        return is_empty ? cv_gt_string(CV_STR("")) : found;
    }
    if ((item.kind != CV_GT_LIST && item.kind != CV_GT_STRING) || index.kind != CV_GT_INTEGER)
        return cv_gt_fail(run, "can't index %s with %s", cv_gt_type_name(item),
                          cv_gt_type_name(index));
    const cv_gt_list *list = item.kind == CV_GT_LIST ? cv_gt_items(run, item) : NULL;
    if ((uint64_t)index.integer >= (list ? list->count : item.text.len))
        return cv_gt_fail(run, "index out of range: %lld", (long long)index.integer);
    return list ? list->at[index.integer]
                : (cv_gt_value){CV_GT_INTEGER, CV_GT_UINT8,
                                .integer = (uint8_t)item.text.ptr[index.integer]};
}

static cv_gt_value index_all(const cv_gt_call *c) {
    cv_gt_value item = c->args[0];
    if (cv_gt_is_nil(item))
        return cv_gt_fail(c->run, "index of untyped nil");
    for (size_t i = 1; i < c->count; i++)
        item = index_once(c->run, item, c->args[i]);
    return item;
}

static bool check_comparable(cv_gt_run *run, cv_gt_value a, cv_gt_value b) {
    bool decoded = a.type == CV_GT_DECODED || b.type == CV_GT_DECODED;
    if (a.kind != b.kind && !(decoded && cv_gt_is_number(a) && cv_gt_is_number(b)))
        cv_gt_fail(run, "incompatible types for comparison: %s and %s", cv_gt_type_name(a),
                   cv_gt_type_name(b));
    return !run->failed;
}

static bool equal(cv_gt_run *run, cv_gt_value a, cv_gt_value b) {
    if (cv_gt_is_nil(a) || cv_gt_is_nil(b))
        return cv_gt_is_nil(a) && cv_gt_is_nil(b);
    if (!check_comparable(run, a, b))
        return false;
    if (a.kind == CV_GT_LIST || a.kind == CV_GT_MAP)
        cv_gt_fail(run, "non-comparable type %s", cv_gt_type_name(a));
    return cv_gt_is_number(a) ? cv_gt_compare_numbers(a, b) == 0 : cv_gt_deep_equal(run, a, b);
}

static cv_gt_value equals_any(const cv_gt_call *c) {
    bool found = false;
    for (size_t i = 1; i < c->count && !found; i++)
        found = equal(c->run, c->args[0], c->args[i]);
    return cv_gt_bool(found == c->variant);
}

static cv_gt_value ordered(const cv_gt_call *c) {
    cv_gt_value a = c->args[0], b = c->args[1];
    if (!cv_gt_is_number(a) && a.kind != CV_GT_STRING)
        return cv_gt_fail(c->run, "invalid type for comparison: %s", cv_gt_type_name(a));
    if (!check_comparable(c->run, a, b))
        return (cv_gt_value){0};
    if (a.kind != CV_GT_STRING)
        return cv_gt_bool(c->variant & 1 << (cv_gt_compare_numbers(a, b) + 1));
    int order = cv_str_compare(a.text, b.text);
    return cv_gt_bool(c->variant & (order < 0 ? LESS : order ? GREATER : EQUAL));
}

/* No data holds a function. */
static cv_gt_value call_value(const cv_gt_call *c) {
    return cv_gt_fail(c->run, "non-function of type %s", cv_gt_type_name(c->args[0]));
}

const cv_gt_function cv_gt_builtin_functions[] = {
    {"and", last_argument, {ARG_MAYBE}, ARG_MAYBE, false, .short_circuits = true},
    {"or", last_argument, {ARG_MAYBE}, ARG_MAYBE, true, .short_circuits = true},
    {"not", negation, {ARG_MAYBE}, .also = "empty"},
    {"len", length, {ARG_ANY}},
    {"index", index_all, {ARG_ANY}, ARG_ANY},
    {"eq", equals_any, {ARG_MAYBE, ARG_MAYBE}, ARG_MAYBE, true},
    {"ne", equals_any, {ARG_MAYBE, ARG_MAYBE}, .variant = false},
    {"lt", ordered, {ARG_ANY, ARG_ANY}, .variant = LESS},
    {"le", ordered, {ARG_ANY, ARG_ANY}, .variant = LESS | EQUAL},
    {"gt", ordered, {ARG_ANY, ARG_ANY}, .variant = GREATER | UNORDERED},
    {"ge", ordered, {ARG_ANY, ARG_ANY}, .variant = GREATER | EQUAL | UNORDERED},
    {"call", call_value, {ARG_ANY}, ARG_ANY},
    {"raw", last_argument, {ARG_ANY}},
    {0},
};
