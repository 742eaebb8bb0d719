/* text § other text, each tried as a time, a duration, a URL, headers and a secret. */
#include "base/encode.h"
#include "base/secrets.h"
#include "fuzz.h"
#include "http/message.h"
#include "http/url.h"
#include "lang/go/time.h"

static void try_times(fuzz_case *c, cv_str text, cv_str other) {
    CV_AUTO(cv_buf) out = {0};
    cv_time time, again;
    cv_nanos duration = 0;
    if (cv_time_parse(text, &time)) {
        cv_time_format(&time, &out);
        CHECK(cv_time_parse(cv_buf_str(&out), &again));
        CHECK(again.seconds == time.seconds && again.nanos == time.nanos);
        if (cv_duration_parse(other, &duration))
            cv_duration_format(duration, &out);
        cv_time_add(&time, -duration);
        cv_time_format(&time, &out);
    }
    cv_go_time go_time;
    if (cv_go_time_parse(other, text, NULL, NULL, &go_time, &c->err))
        cv_go_time_format(go_time, other, &out);
    if (cv_go_duration_parse(other, &duration, &c->err)) {
        int64_t read_back;
        out.len = 0;
        cv_go_duration_format(duration, &out);
        CHECK(cv_go_duration_parse(cv_buf_str(&out), &read_back, &c->err) && read_back == duration);
    }
}

static void try_urls(fuzz_case *c, cv_str url, cv_str other) {
    cv_url_origin(url, &c->out, &c->err);
    cv_buf_add(&c->out, cv_url_user_info(url));
    cv_buf_add(&c->out, cv_url_path(url));
    cv_url_check_segments(url, &c->err);
    cv_url_resolve(url, other, &c->out, &c->err);
    cv_url_sort_query(url, &c->out);

    CV_AUTO(cv_buf) changed = {0};
    CV_AUTO(cv_buf) decoded = {0};
    cv_str value;
    cv_url_add(url, &changed);
    cv_url_set_param(&changed, CV_STR("a b"), other);
    CHECK(cv_form_get(cv_url_query(cv_buf_str(&changed)), CV_STR("a b"), &value));
    cv_percent_decode(value, true, &decoded);
    CHECK(cv_str_eq(cv_buf_str(&decoded), other));
}

static void try_headers(fuzz_case *c, cv_str head) {
    CV_AUTO(cv_reply) reply = {0};
    while (head.len)
        cv_reply_add_head_line(&reply, fenced(c, cv_str_cut(&head, '\n')));
    cv_str headers = fenced(c, cv_buf_str(&reply.headers)), target;
    if (cv_headers_link(headers, "next", &target))
        cv_buf_add(&c->out, target);
    c->out.len = 0;
    cv_headers_write_json(headers, &c->out);
    CHECK(is_json(cv_buf_str(&c->out)));
}

static void check_is_masked(const cv_secrets *secrets, const cv_buf *spelling) {
    CV_AUTO(cv_buf) masked = {0};
    cv_secrets_mask(secrets, cv_buf_str(spelling), &masked);
    CHECK(cv_str_has(cv_buf_str(&masked), "***"));
}

static void try_secret(fuzz_case *c, cv_str text, cv_str secret) {
    CV_AUTO(cv_secrets) secrets = {0};
    CV_AUTO(cv_buf) spelling = {0};
    cv_secrets_add(&secrets, secret);
    cv_secrets_hide(&secrets, text, &spelling);
    cv_secrets_reveal(&secrets, cv_buf_str(&spelling), &c->out);
    if (secret.len < 6 || !cv_utf8_valid(secret)) /* a shorter one is found only as a word */
        return;
    spelling.len = 0;
    cv_percent_encode(secret, "", &spelling);
    check_is_masked(&secrets, &spelling);
    spelling.len = 0;
    cv_json_write_string(&spelling, secret);
    check_is_masked(&secrets, &spelling);
}

static void fuzz(fuzz_case *c) {
    cv_str text = next_part(c), other = next_part(c);
    try_times(c, text, other);
    try_urls(c, text, other);
    try_headers(c, text);
    try_secret(c, text, cv_str_trim(other));
}
