/* sort: orders the keys of every object, those that start with '~' first. */
#include "lang/jolt/operation.h"

static int compare_keys(const void *left, const void *right) {
    cv_str a = ((const jolt_entry *)left)->key, b = ((const jolt_entry *)right)->key;
    int tildes = (b.len && b.ptr[0] == '~') - (a.len && a.ptr[0] == '~');
    return tildes ? tildes : cv_jolt_compare_text(a, b);
}

static void sort(jolt_run *run, yyjson_val **slot, unsigned depth) {
    if (!yyjson_is_ctn(*slot) || !cv_jolt_may_descend(run, depth))
        return;
    jolt_box *box = cv_jolt_open(run, slot);
    if (yyjson_is_obj(*slot))
        qsort(box->at, box->count, sizeof *box->at, compare_keys);
    box->index = NULL;
    for (size_t i = 0; i < box->count; i++)
        sort(run, &box->at[i].value, depth + 1);
}

static void apply(jolt_run *run, void *compiled, yyjson_val **document) {
    sort(run, document, 0);
}

const jolt_operation cv_jolt_sort = {"sort", NULL, apply};
