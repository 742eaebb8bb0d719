/* A request's URL. Whatever a record puts in it is escaped for its place. */
#include "base/encode.h"
#include "http/template.h"
#include "http/url.h"

/* Both escapes set *context, to say that the path has a record's text in it. */
static bool escape_handlebars(void *context, cv_str text, cv_buf *out, cv_err *err) {
    if (!cv_str_has(cv_buf_str(out), "?")) {
        /* Nothing between two slashes would make it a request for something else. */
        if (text.len == 0 && (out->len == 0 || cv_str_ends(cv_buf_str(out), "/")))
            return cv_fail(err, "the value that follows '%.*s' is empty or missing",
                           CV_FMT(cv_buf_str(out)));
        *(bool *)context = true;
    }
    cv_percent_encode(text, "", out);
    return true;
}

/* A Go template may have encoded its text already, so each %XX stays. */
static void encode_keeping_escapes(cv_str text, const char *keep, cv_buf *out) {
    for (size_t at; (at = cv_str_find(text, CV_STR("%"))) != CV_NOT_FOUND;) {
        cv_percent_encode(cv_str_upto(text, at), keep, out);
        text = cv_str_from(text, at + 1);
        bool is_escape =
            text.len >= 2 && cv_hex_digit(text.ptr[0]) >= 0 && cv_hex_digit(text.ptr[1]) >= 0;
        cv_buf_adds(out, is_escape ? "%" : "%25");
    }
    cv_percent_encode(text, keep, out);
}

static bool escape_go(void *context, cv_str text, unsigned facts, cv_buf *out, cv_err *err) {
    cv_str before = cv_buf_str(out);
    if (facts & CV_GT_NO_VALUE || cv_str_has(text, "<no value>"))
        return cv_fail(err, "what follows '%.*s' is <no value>: the record lacks it",
                       CV_FMT(before));
    bool in_query = cv_str_has(before, "?"), past_host = in_query || cv_url_path(before).len;
    *(bool *)context |= !in_query;
    if (!past_host || facts & (CV_GT_FROM_URLQUERY | CV_GT_FROM_RAW))
        cv_buf_add(out, text);
    else
        encode_keeping_escapes(text, in_query ? "!$'()*,/:=?@" : "!$&'()*+,:;=@", out);
    return true;
}

bool cv_request_render_url(const cv_template *template, const char *base_url,
                           const cv_render *context, cv_buf *out, cv_err *err) {
    CV_AUTO(cv_buf) url = {0};
    bool path_has_text = false;
    cv_gt_options go_options = {.escape = escape_go, .escape_context = &path_has_text};
    cv_render escaping = *context;
    if (template->handlebars && !cv_handlebars_is_lone_path(template->handlebars)) {
        escaping.escape = escape_handlebars;
        escaping.escape_context = &path_has_text;
    }
    if (!cv_template_render(template, &escaping, &go_options, &url, err))
        return false;
    if (url.len == 0 && !cv_template_is_constant(template))
        return cv_fail(err, "%s is empty or missing", template->source.ptr);
    if (path_has_text && !cv_url_check_segments(cv_buf_str(&url), err))
        return false;
    cv_url_join(base_url, cv_buf_str(&url), out);
    return true;
}
