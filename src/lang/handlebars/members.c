#include "lang/handlebars/members.h"

enum { WIDE = 128, WALKS_WORTH_AN_INDEX = 64 };

static uint64_t hash_of(yyjson_val *parent, cv_str name, size_t position) {
    cv_str number = {(const char *)&position, sizeof position};
    return cv_hash(yyjson_is_arr(parent) ? number : name, (uintptr_t)parent);
}

static void add_index(hb_members *members, yyjson_val *parent) {
    yyjson_val *value = unsafe_yyjson_get_first(parent);
    for (size_t i = 0; i < yyjson_get_len(parent); i++, value = unsafe_yyjson_get_next(value)) {
        uint64_t hash =
            hash_of(parent, yyjson_is_obj(parent) ? cv_json_str(value++) : CV_STR(""), i);
        if (!cv_table_find(&members->values, hash)) /* of a repeated key, the first counts */
            cv_table_put(&members->values, hash, (uint64_t)(value - parent));
    }
}

static bool has_index(hb_members *members, yyjson_val *parent) {
    uint64_t hash = cv_hash(CV_STR(""), (uintptr_t)parent);
    uint64_t *walks = cv_table_find(&members->walks, hash);
    if (!walks)
        cv_table_put(&members->walks, hash, 1);
    else if (++*walks == WALKS_WORTH_AN_INDEX)
        add_index(members, parent);
    return walks && *walks >= WALKS_WORTH_AN_INDEX;
}

yyjson_val *cv_hb_member(hb_members *members, yyjson_val *parent, cv_str name, size_t position) {
    if (!yyjson_is_ctn(parent) || yyjson_get_len(parent) < WIDE || !has_index(members, parent))
        return yyjson_is_arr(parent) ? yyjson_arr_get(parent, position) : cv_json_get(parent, name);
    const uint64_t *distance = cv_table_find(&members->values, hash_of(parent, name, position));
    return distance ? parent + *distance : NULL;
}

void cv_hb_members_drop(hb_members *members) {
    cv_table_drop(&members->walks);
    cv_table_drop(&members->values);
}
