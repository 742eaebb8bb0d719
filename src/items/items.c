#include "items/items.h"

cv_path_prefix cv_items_prefix(const cv_jsonpath *path) {
    return path ? cv_jsonpath_prefix(path) : (cv_path_prefix){.then = CV_PATH_ENDS};
}

const char *cv_items_path_text(const cv_jsonpath *path) {
    return path ? cv_jsonpath_text(path) : "$";
}

bool cv_items_can_stream(const cv_jsonpath *path) {
    cv_path_prefix prefix = cv_items_prefix(path);
    for (size_t i = 0; i < prefix.count; i++)
        if (prefix.steps[i].is_index && prefix.steps[i].index < 0)
            return false;
    return prefix.then != CV_PATH_GOES_ON;
}

bool cv_items_find(const cv_jsonpath *path, yyjson_val *root, yyjson_val **list, cv_matches *out,
                   cv_err *err) {
    cv_path_prefix prefix = cv_items_prefix(path);
    *list = cv_path_follow(prefix, root);
    if (!*list || yyjson_is_null(*list))
        return true;
    if (!yyjson_is_ctn(*list))
        return cv_fail(err, "the items path %s leads to %s, not to an array or an object",
                       cv_items_path_text(path), cv_json_kind(*list));
    if (yyjson_is_arr(*list) && prefix.then != CV_PATH_GOES_ON) {
        yyjson_arr_iter rest = yyjson_arr_iter_with(*list);
        while (yyjson_arr_iter_has_next(&rest))
            CV_PUSH(*out, yyjson_arr_iter_next(&rest));
    } else if (prefix.then == CV_PATH_ENDS) {
        CV_PUSH(*out, *list);
    } else {
        return cv_jsonpath_select(path, root, out, err);
    }
    return true;
}
