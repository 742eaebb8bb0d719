/* path § document */
#include "lang/jsonpath/jsonpath.h"
#include "fuzz.h"

static void fuzz(fuzz_case *c) {
    cv_source source = {next_part(c)};
    yyjson_val *root = next_json(c);
    const cv_jsonpath *path;
    if (cv_jsonpath_compile_test(&c->arena, &source, &path, &c->err))
        cv_jsonpath_test(path, root, &(bool){0}, &c->err);
    if (!cv_jsonpath_compile(&c->arena, &source, &path, &c->err))
        return;
    cv_matches matches = {0};
    if (cv_jsonpath_select(path, root, &matches, &c->err))
        CHECK(cv_jsonpath_first(path, root) == (matches.count ? matches.at[0] : NULL));
    free(matches.at);
}
