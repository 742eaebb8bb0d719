/* Opens a reply, and tests whether its body is the page that was wanted. */
#include "engine/fetch.h"

#include "detect/envelope.h"
#include "detect/more.h"
#include "detect/provisional.h"
#include "http/url.h"
#include "items/items.h"

static bool try_test(const cv_jsonpath *test, yyjson_val *root, bool *holds, cv_err *err) {
    return !test || !root || cv_jsonpath_test(test, root, holds, err) ||
           cv_wrap(err, "%s", cv_jsonpath_text(test));
}

static void ask_again_later(cv_fetch *fetch) {
    const cv_wait_for *wait = &fetch->flow->stream->wait;
    fetch->next.not_before = cv_now() + wait->every;
    if (fetch->next.not_before > fetch->give_up_at) {
        CV_AUTO(cv_buf) why = {0};
        cv_buf_printf(&why, "%s did not hold within wait.timeout", cv_jsonpath_text(wait->until));
        cv_fetch_fail(fetch, why.ptr);
        return;
    }
    cv_call_free(fetch->call);
    fetch->call = cv_call_start(fetch->flow->client, &fetch->next);
}

/* A stream that says itself when to ask again, or what this very status means, is left to it. */
static const char *why_provisional(const cv_stream *stream, int status, yyjson_val *root) {
    cv_status_range ruled = cv_stream_rule(stream, status)->statuses;
    return stream->writes || stream->retry_when || stream->wait.until
               ? NULL
               : cv_why_provisional(ruled.least == ruled.most ? 0 : status, root);
}

/* Applies retry_when, fail_when and wait. Returns whether the reply is good. */
static bool passes_tests(cv_fetch *fetch, yyjson_val *root) {
    const cv_stream *stream = fetch->flow->stream;
    const char *provisional = why_provisional(stream, cv_call_reply(fetch->call)->status, root);
    CV_AUTO(cv_buf) why = {0};
    bool to_retry = false, is_error = false, is_ready = false;
    cv_err err;
    if (provisional) {
        cv_fetch_retry(fetch, provisional);
    } else if (!try_test(stream->retry_when, root, &to_retry, &err) ||
               !(to_retry || try_test(stream->fail_when, root, &is_error, &err)) ||
               !(to_retry || is_error || try_test(stream->wait.until, root, &is_ready, &err))) {
        cv_fetch_fail(fetch, err.text);
    } else if (to_retry) {
        cv_buf_printf(&why, "retry_when holds (%s)", cv_jsonpath_text(stream->retry_when));
        cv_fetch_retry(fetch, why.ptr);
        fetch->landed = false;
    } else if (is_error) {
        cv_buf_printf(&why, "the reply reports an error (%s)", cv_jsonpath_text(stream->fail_when));
        cv_fetch_fail(fetch, why.ptr);
        fetch->landed = false;
    } else if (stream->wait.until && !is_ready) {
        ask_again_later(fetch);
    } else {
        return true;
    }
    return false;
}

static bool has_items_path(cv_fetch *fetch, const cv_rule *rule, const cv_page_facts *facts) {
    /* XML has no empty list: past the first page, that is what no element means. */
    bool may_be_missing = rule->items.if_missing == CV_ABSENT_IS_EMPTY ||
                          (facts->format == CV_FORMAT_XML && fetch->pager.at.pages);
    if (facts->found == CV_ITEMS_FOUND ||
        (facts->found == CV_ITEMS_NULL ? rule->items.if_null == CV_ABSENT_IS_EMPTY
                                       : may_be_missing))
        return true;
    CV_AUTO(cv_buf) why = {0};
    cv_buf_printf(&why, "the items path %s finds %s; ", cv_items_path_text(rule->items.path),
                  facts->found == CV_ITEMS_NULL ? "null" : "nothing");
    cv_describe_arrays(facts->root, &why);
    cv_fetch_fail(fetch, cv_buf_cstr(&why));
    return false;
}

static bool means_no_body(const cv_fetch *fetch, const cv_reply *reply) {
    const cv_stream *stream = fetch->flow->stream;
    bool expected = reply->status == 204 || reply->status == 205 || stream->writes ||
                    !cv_status_is_success(reply->status) ||
                    (reply->status == 202 && stream->wait.until) ||
                    strcmp(cv_request_method(&fetch->plain), "HEAD") == 0;
    return reply->body.size == 0 && expected && stream->formats != 1U << CV_FORMAT_TEXT;
}

bool cv_fetch_open_sheet(cv_fetch *fetch, cv_reply *reply, cv_sheet *sheet) {
    const cv_stream *stream = fetch->flow->stream;
    if (means_no_body(fetch, reply))
        return passes_tests(fetch, NULL);
    cv_page_hints hints = {stream->formats, sheet->rule->items.path,
                           cv_reply_header(reply, "content-type"),
                           cv_url_path(cv_buf_str(&reply->url))};
    cv_err err;
    cv_page_status status = cv_page_open(&reply->body, &hints, &sheet->page, &err);
    if (status == CV_PAGE_MALFORMED) {
        cv_fetch_retry(fetch, err.text);
        return false;
    }
    if (status == CV_PAGE_REFUSED ||
        !cv_page_next(sheet->page, &sheet->slice, &sheet->slice_count, &err)) {
        cv_fetch_fail(fetch, err.text);
        return false;
    }
    const cv_page_facts *facts = cv_page_about(sheet->page);
    sheet->count = facts->count;
    return (!cv_status_is_success(reply->status) || passes_tests(fetch, facts->root)) &&
           has_items_path(fetch, sheet->rule, facts);
}

bool cv_fetch_misses_pages(cv_fetch *fetch, const cv_reply *reply, const cv_sheet *sheet) {
    const cv_stream *stream = fetch->flow->stream;
    const cv_paging *paging = &stream->paging;
    yyjson_val *root = sheet->page ? cv_page_about(sheet->page)->root : NULL;
    bool had_word = cv_is_numbered(paging) || paging->type == CV_FIRST_PAGE_ONLY ||
                    cv_pager_knows_end(&fetch->pager) ||
                    (paging->has_more && cv_jsonpath_first(paging->has_more, root)) ||
                    (paging->next && cv_jsonpath_first(paging->next, root));
    bool wants_newest_only = stream->poll.every && !stream->incremental;
    bool is_unset = paging->type == CV_NOT_PAGED;
    CV_AUTO(cv_buf) sign = {0};
    if (!root || had_word || fetch->flow->run->options->sample || (is_unset && wants_newest_only) ||
        !cv_says_more_follow(cv_buf_str(&reply->headers), root, sheet->rule->items.path, &sign))
        return false;
    if (is_unset)
        cv_fail(&fetch->failure,
                "%s says that more pages follow; set 'paginate' (culvert init URL suggests it), or "
                "'paginate: none' to read just this one",
                cv_buf_cstr(&sign));
    else
        cv_fail(&fetch->failure, "%s says that more pages follow, but %s gives no way to them",
                cv_buf_cstr(&sign),
                paging->next ? cv_jsonpath_text(paging->next) : "the Link header");
    return true;
}
