#include "detect/provisional.h"

#include "http/graphql.h"

const char *cv_why_provisional(int status, yyjson_val *root) {
    if (status == 202 && yyjson_is_ctn(root) && !yyjson_get_len(root))
        return "the server is still preparing the result";
    /* A search that runs out of time counts only what it has found, so its total shows nothing. */
    if (yyjson_is_true(yyjson_obj_get(root, "incomplete_results")))
        return "incomplete_results is true";
    if (yyjson_is_true(yyjson_obj_get(root, "timed_out")) && yyjson_obj_get(root, "hits"))
        return "timed_out is true";
    return cv_graphql_is_throttled(root) ? "the query was throttled" : NULL;
}
