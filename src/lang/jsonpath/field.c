#include "lang/jsonpath/field.h"

/* Rewrites each ".name" as a quoted selector. False if the path is more than names and brackets. */
static bool quote_names(cv_str path, cv_buf *out) {
    cv_buf_addc(out, '$');
    bool is_rooted = cv_str_is(path, "$") || cv_str_starts(path, "$.") || cv_str_starts(path, "$[");
    for (const char *at = path.ptr + is_rooted; *at;) {
        at += *at == '.';
        size_t len = *at == '[' ? strcspn(at, "]") + (strchr(at, ']') != NULL) : strcspn(at, ".[");
        cv_str part = {at, len};
        if (len == 0 || (*at != '[' &&
                         (cv_str_has(part, "]") || cv_str_has(part, "(") || cv_str_has(part, "="))))
            return false;
        if (*at == '[' || cv_str_is(part, "*")) {
            cv_buf_printf(out, *at == '[' ? "%.*s" : "[%.*s]", CV_FMT(part));
        } else {
            cv_buf_addc(out, '[');
            cv_json_write_string(out, part);
            cv_buf_addc(out, ']');
        }
        at += len;
    }
    return true;
}

bool cv_as_path(cv_decoder *d, const cv_node *node, const cv_field *field, void *out, cv_err *err) {
    cv_source source = {0};
    if (!cv_as_source(d, node, field, &source, err))
        return false;
    if (cv_jsonpath_compile(d->arena, &source, out, err))
        return true;
    CV_AUTO(cv_buf) quoted = {0};
    cv_err ignored; /* the first error is about the text that the user wrote */
    if (!quote_names(source.text, &quoted))
        return false;
    cv_source strict = {.text = cv_str_of(cv_arena_str(d->arena, cv_buf_str(&quoted)))};
    return cv_jsonpath_compile(d->arena, &strict, out, &ignored);
}
CV_TAKES(cv_as_path, .scalar = "a JSONPath");

bool cv_as_test(cv_decoder *d, const cv_node *node, const cv_field *field, void *out, cv_err *err) {
    cv_source source = {0};
    return cv_as_source(d, node, field, &source, err) &&
           cv_jsonpath_compile_test(d->arena, &source, out, err);
}
CV_TAKES(cv_as_test, .scalar = "a test");

bool cv_as_test_or_false(cv_decoder *d, const cv_node *node, const cv_field *field, void *out,
                         cv_err *err) {
    *(const cv_jsonpath **)out = NULL;
    return (node->kind == CV_BOOL && !cv_node_is_true(node)) ||
           cv_as_test(d, node, field, out, err);
}
CV_TAKES(cv_as_test_or_false, .like = cv_as_test);
