#include "http/graphql.h"

static bool first_error_has(yyjson_val *root, const char *pointer, const char *text) {
    yyjson_val *error = yyjson_arr_get_first(yyjson_obj_get(root, "errors"));
    return yyjson_equals_str(yyjson_ptr_get(error, pointer), text);
}

bool cv_graphql_is_throttled(yyjson_val *root) {
    return first_error_has(root, "/extensions/code", "THROTTLED") ||
           first_error_has(root, "/message", "Throttled") ||
           first_error_has(root, "/type", "RATE_LIMITED");
}

int cv_graphql_status(cv_str body) {
    CV_AUTO(cv_json) json = {0};
    cv_err ignored;
    if (!cv_str_has(body, "\"errors\"") || !cv_json_parse(&json, body, &ignored) ||
        yyjson_obj_get(json.root, "data")) /* even a null means that some of it may have run */
        return 200;
    return cv_graphql_is_throttled(json.root)                                        ? 429
           : first_error_has(json.root, "/extensions/code", "INTERNAL_SERVER_ERROR") ? 500
                                                                                     : 200;
}

static bool read_number(yyjson_val *value, const char *pointer, double *out) {
    return cv_str_to_double(cv_json_str(yyjson_ptr_get(value, pointer)), out);
}

bool cv_graphql_read_wait(cv_str body, double *seconds) {
    CV_AUTO(cv_json) json = {0};
    cv_err ignored;
    if (!cv_json_parse(&json, body, &ignored))
        return false;
    yyjson_val *cost = yyjson_ptr_get(json.root, "/extensions/cost");
    double needed = 0, available = 0, rate = 0;
    if (!read_number(cost, "/requestedQueryCost", &needed) ||
        !read_number(cost, "/throttleStatus/currentlyAvailable", &available) ||
        !read_number(cost, "/throttleStatus/restoreRate", &rate) || !(rate > 0))
        return false;
    *seconds = (needed - available) / rate;
    return *seconds > 0;
}
