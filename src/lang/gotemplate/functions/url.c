/* urlParse and urlJoin. Go's net/url takes relative and opaque URLs and normalises nothing, so
 * libcurl's parser cannot stand in for it. */
#include "base/encode.h"
#include "lang/go/strings.h"
#include "lang/gotemplate/function.h"

#include <ctype.h>

/* What Go leaves unescaped in each part. */
#define USER_KEEPS "$&+,;="
#define HOST_KEEPS "!$&'()*+,;=:[]<>\""
#define PATH_KEEPS "$&+,/:;=@"
#define FRAGMENT_KEEPS "$&+,/:;=?@!()*"

static cv_str decoded(const cv_gt_call *c, cv_str text) {
    for (size_t i = 0; i < text.len; i++)
        if (text.ptr[i] == '%' && (i + 2 >= text.len || cv_hex_digit(text.ptr[i + 1]) < 0 ||
                                   cv_hex_digit(text.ptr[i + 2]) < 0))
            cv_gt_fail(c->run, "unable to parse url: invalid URL escape");
    c->run->scratch.len = 0;
    cv_percent_decode(text, false, &c->run->scratch);
    return cv_gt_keep(c->run, cv_buf_str(&c->run->scratch));
}

static void add_userinfo(const cv_gt_call *c, cv_str userinfo) {
    bool has_password = cv_str_has(userinfo, ":");
    cv_percent_encode(decoded(c, cv_str_cut(&userinfo, ':')), USER_KEEPS, c->out);
    cv_buf_adds(c->out, has_password ? ":" : "");
    cv_percent_encode(decoded(c, userinfo), USER_KEEPS, c->out);
}

static bool fits_scheme(char byte, size_t at) {
    return isalpha((uint8_t)byte) || (at && byte && strchr("0123456789+-.", byte));
}

static cv_str take_scheme(const cv_gt_call *c, cv_str *rest) {
    size_t len = 0;
    while (len < rest->len && fits_scheme(rest->ptr[len], len))
        len++;
    if (!len || !cv_str_starts(cv_str_from(*rest, len), ":"))
        return CV_STR("");
    cv_go_to_lower(cv_str_cut(rest, ':'), c->out);
    cv_str scheme = cv_gt_result(c).text;
    c->out->len = 0;
    return scheme;
}

static cv_str hostname_of(const cv_gt_call *c, cv_str host) {
    bool bracketed = cv_str_starts(host, "[");
    size_t end = cv_go_last_index(host, bracketed ? CV_STR("]") : CV_STR(":"));
    cv_str name = cv_str_upto(host, end);
    cv_str port = cv_str_from(host, name.len + bracketed);
    bool good_port = !port.len || cv_str_is(cv_go_trim_right(port, CV_STR("0123456789")), ":");
    if (!good_port || (bracketed && end == CV_NOT_FOUND) ||
        cv_go_index_any(name, CV_STR(" \\^`{|}")) != CV_NOT_FOUND)
        cv_gt_fail(c->run, "unable to parse url: invalid host or port");
    return cv_str_from(name, bracketed);
}

static void put(const cv_gt_call *c, cv_gt_value map, const char *key, cv_str text) {
    cv_gt_set(c->run, map, cv_str_of(key), cv_gt_string(text));
}

static cv_gt_value parse(const cv_gt_call *c) {
    cv_gt_value parts = cv_gt_new_map(c->run, CV_GT_PLAIN);
    cv_str fragment = c->args[0].text, query = cv_str_cut(&fragment, '#'), host = CV_STR("");
    for (size_t i = 0; i < query.len; i++)
        if (iscntrl((uint8_t)query.ptr[i]))
            return cv_gt_fail(c->run, "unable to parse url: invalid control character");
    cv_str rest = cv_str_cut(&query, '?'), scheme = take_scheme(c, &rest);
    bool opaque = scheme.len && !cv_str_starts(rest, "/");
    if (!scheme.len && cv_str_find(rest, CV_STR(":")) < cv_str_find(rest, CV_STR("/")))
        return cv_gt_fail(c->run, "unable to parse url: first path segment cannot contain colon");
    if (cv_str_starts(rest, "//") && (scheme.len || !cv_str_starts(rest, "///"))) {
        rest = cv_str_from(rest, 2);
        host = cv_str_upto(rest, cv_str_find(rest, CV_STR("/")));
        rest = cv_str_from(rest, host.len);
        size_t at_sign = cv_go_last_index(host, CV_STR("@"));
        if (at_sign != CV_NOT_FOUND)
            add_userinfo(c, cv_str_upto(host, at_sign));
        host = decoded(c, cv_str_from(host, at_sign + 1));
    }
    put(c, parts, "scheme", scheme);
    put(c, parts, "userinfo", cv_gt_result(c).text);
    put(c, parts, "host", host);
    put(c, parts, "hostname", hostname_of(c, host));
    put(c, parts, "opaque", opaque ? rest : CV_STR(""));
    put(c, parts, "path", opaque ? CV_STR("") : decoded(c, rest));
    put(c, parts, "query", query);
    put(c, parts, "fragment", decoded(c, fragment));
    return parts;
}

static cv_str part(const cv_gt_call *c, const char *key) {
    cv_gt_value value = cv_gt_get(c->run, c->args[0], cv_str_of(key));
    if (value.kind != CV_GT_STRING && value.kind != CV_GT_NONE)
        cv_gt_fail(c->run, "%s must be a string, not %s", key, cv_gt_type_name(value));
    return value.kind == CV_GT_STRING ? value.text : CV_STR("");
}

static void add_host_and_path(const cv_gt_call *c) {
    cv_str host = part(c, "host"), path = part(c, "path"), userinfo = part(c, "userinfo");
    if (host.len || userinfo.len || (c->out->len && path.len))
        cv_buf_adds(c->out, "//");
    if (userinfo.len) {
        add_userinfo(c, userinfo);
        cv_buf_addc(c->out, '@');
    }
    cv_percent_encode(host, HOST_KEEPS, c->out);
    if (host.len && path.len && path.ptr[0] != '/')
        cv_buf_addc(c->out, '/');
    if (!c->out->len && cv_str_find(path, CV_STR(":")) < cv_str_find(path, CV_STR("/")))
        cv_buf_adds(c->out, "./"); /* or it would read as a scheme */
    cv_percent_encode(path, PATH_KEEPS, c->out);
}

static cv_gt_value join(const cv_gt_call *c) {
    cv_str opaque = part(c, "opaque"), query = part(c, "query"), fragment = part(c, "fragment");
    cv_buf_add(c->out, part(c, "scheme"));
    cv_buf_adds(c->out, c->out->len ? ":" : "");
    cv_buf_add(c->out, opaque);
    if (!opaque.len)
        add_host_and_path(c);
    cv_buf_adds(c->out, query.len ? "?" : "");
    cv_buf_add(c->out, query);
    cv_buf_adds(c->out, fragment.len ? "#" : "");
    cv_percent_encode(fragment, FRAGMENT_KEEPS, c->out);
    return cv_gt_result(c);
}

const cv_gt_function cv_gt_url_functions[] = {
    {"urlParse", parse, {ARG_STRING}},
    {"urlJoin", join, {ARG_MAP}},
    {0},
};
