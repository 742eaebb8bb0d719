/* What follows an attempt that failed: whether to make another, and what to say. */
#include "http/advice.h"
#include "http/internal.h"

enum { LOST_TURNS_MAX = 50 };

static bool is_asked_to_wait(const cv_call *call) {
    return call->reply.status == 429 || (call->reply.status == 403 && call->server_asked_pause);
}

bool cv_call_was_throttled(const cv_call *call) {
    return is_asked_to_wait(call) ||
           cv_reply_is_out_of_quota(&call->reply, cv_buf_str(&call->body_start));
}

bool cv_call_may_recover(const cv_call *call) {
    if (call->fault)
        return !call->fault_is_final;
    int status = call->reply.status;
    if (cv_status_is_success(status))
        return false;
    cv_retry_hint hint = cv_reply_retry_hint(&call->reply);
    if (hint != CV_NO_HINT && !is_asked_to_wait(call))
        return hint == CV_DO_RETRY;
    return (status == 403 && call->server_asked_pause) ||
           cv_statuses_have(call->client->config->retry.statuses, status);
}

bool cv_call_is_repeatable(const cv_call *call) {
    const char *method = cv_request_method(&call->request);
    return call->request.repeatable ||
           (strcmp(method, "POST") != 0 && strcmp(method, "PATCH") != 0);
}

/* Whether another attempt could make the server do a write twice. */
static bool may_repeat_write(const cv_call *call) {
    int status = call->reply.status;
    if (call->request.must_land && (cv_status_is_success(status) || call->redirected_to_get))
        return true;
    bool turned_away = is_asked_to_wait(call) || status == 503 ||
                       (status >= 400 && cv_reply_retry_hint(&call->reply) == CV_DO_RETRY);
    return !cv_call_is_repeatable(call) &&
           (call->redirected_to_get || (call->times_sent && !turned_away));
}

static void describe(const cv_call *call, const char *why, cv_buf *out) {
    cv_buf_printf(out, "%s %.*s: ", cv_call_method(call), CV_FMT(cv_buf_str(&call->reply.url)));
    if (call->fault) {
        cv_buf_adds(out, call->fault);
        return;
    }
    if (why && cv_status_is_success(call->reply.status) && cv_call_got_web_page(call))
        why = cv_call_got_login_page(call) ? "the reply is an HTML login page, not data"
                                           : "the reply is an HTML page, not data";
    cv_buf_printf(out, "%s%sstatus %s%d", why ? why : "", why ? "; " : "",
                  call->status_is_implied ? "200, taken as " : "", call->reply.status);
    /* A good reply to a request for a token may hold one that is not yet known as a secret. */
    if (call->body_start.len &&
        !(call->request.anonymous && cv_status_is_success(call->reply.status))) {
        cv_buf_adds(out, ": ");
        cv_excerpt(call->client->http->log, cv_buf_str(&call->body_start), out);
    }
}

/* Calls that share a rate limit take each other's turns, which is no reason to give one up. */
static bool lost_its_turn(const cv_call *call) {
    return call->attempts > 1 && !call->fault && is_asked_to_wait(call) &&
           call->host->served > call->served_before && call->lost_turns < LOST_TURNS_MAX;
}

bool cv_call_retry(cv_call *call, const char *why) {
    cv_client *client = call->client;
    cv_retry retry = client->config->retry;
    bool unanswered = call->fault && retry.no_answer.attempts;
    int64_t failures = unanswered ? call->unanswered + 1 : call->attempts - call->unanswered;
    if (unanswered) {
        retry.attempts = retry.no_answer.attempts;
        retry.delay = retry.no_answer.delay;
    }
    call->lost_turns += lost_its_turn(call);
    if (failures - (unanswered ? 0 : call->lost_turns) >= retry.attempts ||
        may_repeat_write(call) || (why && cv_call_got_login_page(call)))
        return false;
    cv_nanos wait = cv_backoff(&retry, failures, cv_chance());
    CV_AUTO(cv_buf) text = {0};
    describe(call, why, &text);
    cv_buf_adds(&text, "; trying again in ");
    cv_duration_format(CV_MAX(wait, call->host ? call->host->paused_until - cv_now() : 0), &text);
    cv_say(client->http->log, CV_LOG_INFO, "%s", cv_buf_cstr(&text));
    client->counts.retries++;
    call->unanswered += unanswered;
    call->served_before = call->host ? call->host->served : 0;
    cv_measure(client->http->log, CV_METRIC_RETRIES, cv_call_route(call), NULL, 1);
    cv_call_begin_attempt(call, cv_now() + wait);
    return true;
}

bool cv_call_settled(cv_call *call) {
    while (cv_call_done(call))
        if (!cv_call_may_recover(call) || !cv_call_retry(call, NULL))
            return true;
    return false;
}

bool cv_call_fail(const cv_call *call, const char *why, cv_err *err) {
    CV_AUTO(cv_buf) text = {0};
    CV_AUTO(cv_buf) masked = {0};
    describe(call, why, &text);
    if (call->attempts > 1)
        cv_buf_printf(&text, " (after %lld attempts)", (long long)call->attempts);
    else if (cv_call_may_recover(call) && may_repeat_write(call))
        cv_buf_adds(&text, " (not sent again, as the server may have acted on it; if it only "
                           "reads, say 'idempotent: true')");
    const char *advice = cv_call_advice(call);
    if (advice)
        cv_buf_printf(&text, "%s %s", cv_str_ends(cv_buf_str(&text), ".") ? "" : ".", advice);
    /* An error has a size limit, and a secret that was cut in two could not be masked later. */
    cv_secrets_mask(&call->client->http->log->secrets, cv_buf_str(&text), &masked);
    return cv_fail(err, "%s", cv_buf_cstr(&masked));
}
