/* Maps. set, unset and the merges change the map that they are given. */
#include "lang/gotemplate/function.h"

static cv_gt_value dict(const cv_gt_call *c) {
    cv_gt_value map = cv_gt_new_map(c->run, CV_GT_PLAIN);
    for (size_t i = 0; i < c->count; i += 2)
        cv_gt_set(c->run, map, cv_gt_text_of(c->run, c->args[i]),
                  i + 1 < c->count ? c->args[i + 1] : cv_gt_string(CV_STR("")));
    return map;
}

static cv_gt_value get(const cv_gt_call *c) {
    cv_gt_value value = cv_gt_get(c->run, c->args[0], c->args[1].text);
    return value.kind == CV_GT_NONE ? cv_gt_string(CV_STR("")) : value;
}

static cv_gt_value has_key(const cv_gt_call *c) {
    return cv_gt_bool(cv_gt_get(c->run, c->args[0], c->args[1].text).kind != CV_GT_NONE);
}

static cv_gt_value set(const cv_gt_call *c) {
    if (!c->args[0].is_json && c->args[0].map->is_nil)
        return cv_gt_fail(c->run, "assignment to entry in nil map");
    cv_gt_set(c->run, c->args[0], c->args[1].text, c->args[2]);
    return c->args[0];
}

static cv_gt_value unset(const cv_gt_call *c) {
    cv_gt_unset(c->run, c->args[0], c->args[1].text);
    return c->args[0];
}

static cv_gt_value pluck(const cv_gt_call *c) {
    cv_gt_value found = cv_gt_new_list(c->run, CV_GT_PLAIN);
    for (size_t i = 1; i < c->count; i++) {
        cv_gt_value value = cv_gt_get(c->run, c->args[i], c->args[0].text);
        if (value.kind != CV_GT_NONE)
            cv_gt_push(c->run, found, value);
    }
    return found;
}

/* The variant is the list's type: strings for keys. */
static cv_gt_value keys_or_values(const cv_gt_call *c) {
    cv_gt_value list = cv_gt_new_list(c->run, c->variant);
    for (size_t i = 0; i < c->count; i++) {
        cv_gt_members members = cv_gt_sorted(c->run, c->args[i]);
        for (size_t j = 0; j < members.count; j++)
            cv_gt_push(c->run, list,
                       list.type == CV_GT_PLAIN ? members.at[j].value
                                                : cv_gt_string(members.at[j].key));
    }
    return list;
}

static cv_gt_value pick(const cv_gt_call *c) {
    cv_gt_value picked = cv_gt_new_map(c->run, CV_GT_PLAIN);
    for (size_t i = 1; i < c->count; i++) {
        cv_gt_value value = cv_gt_get(c->run, c->args[0], c->args[i].text);
        if (value.kind != CV_GT_NONE)
            cv_gt_set(c->run, picked, c->args[i].text, value);
    }
    return picked;
}

static cv_gt_value omit(const cv_gt_call *c) {
    cv_gt_value kept = cv_gt_new_map(c->run, CV_GT_PLAIN);
    cv_gt_members members = cv_gt_sorted(c->run, c->args[0]);
    for (size_t i = 0; i < members.count; i++)
        cv_gt_set(c->run, kept, members.at[i].key, members.at[i].value);
    for (size_t i = 1; i < c->count; i++)
        cv_gt_unset(c->run, kept, c->args[i].text);
    return kept;
}

/* Keys, then a default, then the map. */
static cv_gt_value dig(const cv_gt_call *c) {
    cv_gt_value value = c->args[c->count - 1];
    for (size_t i = 0; i + 2 < c->count; i++) {
        if (value.kind != CV_GT_MAP || c->args[i].kind != CV_GT_STRING)
            return cv_gt_fail(c->run, "can't dig in %s with %s", cv_gt_type_name(value),
                              cv_gt_type_name(c->args[i]));
        value = cv_gt_get(c->run, value, c->args[i].text);
        if (value.kind == CV_GT_NONE)
            return c->args[c->count - 2];
    }
    return value;
}

static void merge_into(cv_gt_run *run, cv_gt_value target, cv_gt_value source, bool overwrite) {
    if (!cv_gt_descend(run))
        return;
    cv_gt_members members = cv_gt_sorted(run, source);
    for (size_t i = 0; i < members.count && cv_gt_work(run, 1); i++) {
        cv_gt_value old = cv_gt_get(run, target, members.at[i].key), new = members.at[i].value;
        if (old.kind == CV_GT_MAP && new.kind == CV_GT_MAP)
            merge_into(run, old, new, overwrite);
        else if (overwrite || (!cv_gt_is_nil(new) && !cv_gt_is_true(run, old)))
            cv_gt_set(run, target, members.at[i].key, new);
    }
    run->depth--;
}

static cv_gt_value merge(const cv_gt_call *c) {
    for (size_t i = 1; i < c->count; i++)
        merge_into(c->run, c->args[0], c->args[i], c->variant);
    if (!c->args[0].is_json)
        c->args[0].map->is_nil = false;
    return c->args[0];
}

static cv_gt_value copy_of(cv_gt_run *run, cv_gt_value value) {
    if ((value.kind != CV_GT_LIST && value.kind != CV_GT_MAP) || !cv_gt_descend(run))
        return value;
    cv_gt_value copy = (value.kind == CV_GT_LIST ? cv_gt_new_list : cv_gt_new_map)(run, value.type);
    if (value.kind == CV_GT_LIST) {
        const cv_gt_list *list = cv_gt_items(run, value);
        for (size_t i = 0; i < list->count && !run->failed; i++)
            cv_gt_push(run, copy, copy_of(run, list->at[i]));
    } else {
        cv_gt_members members = cv_gt_sorted(run, value);
        for (size_t i = 0; i < members.count && !run->failed; i++)
            cv_gt_set(run, copy, members.at[i].key, copy_of(run, members.at[i].value));
    }
    run->depth--;
    return copy;
}

static cv_gt_value deep_copy(const cv_gt_call *c) {
    return copy_of(c->run, c->args[0]);
}

const cv_gt_function cv_gt_dict_functions[] = {
    {"dict", dict, .rest = ARG_ANY},
    {"get", get, {ARG_MAP, ARG_STRING}},
    {"hasKey", has_key, {ARG_MAP, ARG_STRING}},
    {"set", set, {ARG_MAP, ARG_STRING, ARG_ANY}},
    {"unset", unset, {ARG_MAP, ARG_STRING}},
    {"pluck", pluck, {ARG_STRING}, ARG_MAP},
    {"keys", keys_or_values, {0}, ARG_MAP, CV_GT_STRING_LIST},
    {"values", keys_or_values, {ARG_MAP}, .variant = CV_GT_PLAIN},
    {"pick", pick, {ARG_MAP}, ARG_STRING},
    {"omit", omit, {ARG_MAP}, ARG_STRING},
    {"dig", dig, {ARG_ANY, ARG_ANY, ARG_ANY}, ARG_ANY},
    {"merge", merge, {ARG_MAP}, ARG_MAP, false, "mustMerge"},
    {"mergeOverwrite", merge, {ARG_MAP}, ARG_MAP, true, "mustMergeOverwrite"},
    {"deepCopy", deep_copy, {ARG_ANY}, .also = "mustDeepCopy"},
    {0},
};
