/* The life of a call: attempts, redirects, a renewed token, and what to say when it fails. */
#include "http/advice.h"
#include "http/internal.h"
#include "http/url.h"

#include <stdio.h>

static const char *route_of(const cv_call *call) {
    return call->request.route ? call->request.route : call->client->route;
}

static void count_request(const cv_call *call) {
    const cv_log *log = call->client->http->log;
    char status[16] = "error";
    if (!log->measure || !(call->fault || call->reply.status)) /* cancelled */
        return;
    if (!call->fault)
        snprintf(status, sizeof status, "%d", call->reply.status);
    cv_measure(log, CV_METRIC_REQUESTS, route_of(call), status, 1);
}

void cv_call_move(cv_call *call, cv_call_state state) {
    cv_http *http = call->client->http;
    /* An endless exchange would keep its slot for ever. */
    bool takes_slot = call->request.exchange == CV_WHOLE_BODY;
    if (call->state == CV_CALL_WAITING) {
        TAILQ_REMOVE(&http->waiting, call, link);
    } else if (call->state == CV_CALL_ACTIVE) {
        TAILQ_REMOVE(&http->active, call, link);
        call->host->active -= takes_slot;
        count_request(call);
        cv_transfer_stop(call);
    }
    call->state = state;
    if (state == CV_CALL_WAITING) {
        TAILQ_INSERT_TAIL(&http->waiting, call, link);
    } else if (state == CV_CALL_ACTIVE) {
        TAILQ_INSERT_TAIL(&http->active, call, link);
        call->host->active += takes_slot;
    }
}

void cv_call_abort(cv_call *call, bool final, const char *format, ...) {
    cv_buf text = {0};
    va_list args;
    va_start(args, format);
    cv_buf_vprintf(&text, format, args);
    va_end(args);
    free(call->fault);
    call->fault = text.ptr;
    call->fault_is_final = final;
    call->client->http->news++;
    cv_call_move(call, CV_CALL_DONE);
}

static void forget_reply(cv_call *call) {
    free(call->fault);
    call->fault = NULL;
    call->head_complete = call->server_asked_pause = call->fault_is_final = call->connected =
        call->paused = false;
    call->reply.status = call->times_sent = 0;
    call->reply.headers.len = call->body_start.len = call->token_number = 0;
    call->uploaded = 0;
    call->result = CURLE_OK;
    call->curl_error[0] = '\0';
    call->signing.headers.len = 0;
    cv_spool_clear(&call->reply.body);
}

static cv_str before_path(cv_str url) {
    return cv_str_upto(url, (size_t)(cv_url_path(url).ptr - url.ptr));
}

/* Queues the call for url, which is not one of its own buffers but for the request's. */
static void send_to(cv_call *call, cv_str url) {
    const cv_client *client = call->client;
    cv_call_move(call, CV_CALL_DONE);
    forget_reply(call);
    cv_buf_set(&call->reply.url, url);
    CV_AUTO(cv_buf) origin = {0};
    cv_err err;
    if (*client->home_origin &&
        cv_str_eq(before_path(url), before_path(cv_str_of(client->config->home)))) {
        cv_buf_adds(&origin, client->home_origin); /* parsing is dear beside a small call */
    } else if (!cv_url_origin(url, &origin, &err)) {
        cv_call_abort(call, true, "%s", err.text);
        return;
    }
    if (call->host)
        call->host->calls--;
    call->host = cv_host_take(client->http, cv_buf_str(&origin));
    if (call->request.anonymous)
        call->trusted = cv_url_same_origin(url, cv_buf_str(&call->request.url));
    else
        call->trusted = cv_str_is(cv_buf_str(&origin), client->home_origin) ||
                        cv_http_trusts(client->config, NULL, url);
    cv_call_move(call, CV_CALL_WAITING);
}

static void begin_attempt(cv_call *call, cv_nanos not_before) {
    call->attempts++;
    call->not_before = not_before;
    call->redirects = 0;
    call->redirected_to_get = call->token_renewed = false;
    send_to(call, cv_buf_str(&call->request.url));
}

cv_call *cv_call_start(cv_client *client, const cv_request *request) {
    cv_call *call = CV_NEW(cv_call);
    call->client = client;
    cv_request_copy(&call->request, request);
    begin_attempt(call, request->not_before);
    return call;
}

void cv_call_free(cv_call *call) {
    if (!call)
        return;
    cv_call_move(call, CV_CALL_DONE);
    if (call->host)
        call->host->calls--;
    cv_request_drop(&call->request);
    cv_reply_drop(&call->reply);
    cv_buf_drop(&call->body_start);
    cv_buf_drop(&call->signing.url);
    cv_buf_drop(&call->signing.headers);
    free(call->fault);
    free(call);
}

bool cv_call_done(const cv_call *call) {
    return call->state == CV_CALL_DONE;
}

cv_reply *cv_call_reply(cv_call *call) {
    bool flowing = call->request.exchange != CV_WHOLE_BODY && call->head_complete &&
                   (cv_status_is_success(call->reply.status) || call->reply.status == 101);
    return flowing || (cv_call_done(call) && !call->fault) ? &call->reply : NULL;
}

int cv_call_status(const cv_call *call) {
    return call->head_complete || !call->fault ? call->reply.status : 0;
}

bool cv_call_is_between_attempts(const cv_call *call) {
    return call->state == CV_CALL_WAITING && !call->redirects;
}

bool cv_call_landed(const cv_call *call) {
    return cv_status_is_success(cv_call_status(call)) || call->redirected_to_get;
}

bool cv_call_broke(const cv_call *call) {
    return call->fault != NULL;
}

void cv_call_hold(cv_call *call) {
    call->last_heard = cv_loop_time(call->client->http);
}

void cv_call_take_body(cv_call *call, cv_buf *out) {
    cv_spool *body = &call->reply.body;
    cv_buf spare = *out;
    *out = body->memory;
    body->memory = spare;
    cv_spool_clear(body);
    if (call->paused && call->state == CV_CALL_ACTIVE) {
        call->paused = false;
        curl_easy_pause(call->handle, CURLPAUSE_CONT);
    }
}

const cv_request *cv_call_request(const cv_call *call) {
    return &call->request;
}

static bool is_redirect(const cv_reply *reply) {
    int status = reply->status;
    return ((status >= 301 && status <= 303) || status == 307 || status == 308) &&
           cv_reply_header(reply, "location").len;
}

static void follow_redirect(cv_call *call) {
    const cv_request *request = &call->request;
    int status = call->reply.status;
    bool keeps_method =
        status >= 307 || cv_method_is_safe(request->method) || call->redirected_to_get ||
        (status != 303 && !request->must_land && strcmp(request->method, "POST") != 0);
    bool keeps_body = keeps_method && request->body.len && !call->redirected_to_get;
    CV_AUTO(cv_buf) url = {0};
    cv_err err;
    if (!cv_url_resolve(cv_buf_str(&call->reply.url), cv_reply_header(&call->reply, "location"),
                        &url, &err)) {
        cv_call_abort(call, true, "status %d: %s", status, err.text);
    } else if (call->redirects++ >= call->client->config->max_redirects) {
        cv_call_abort(call, true, "more than %lld redirects (http.max_redirects)",
                      (long long)call->redirects - 1);
    } else if (!keeps_method && status != 303 && request->must_land) {
        cv_call_abort(call, true,
                      "status %d redirects to %s, which would turn the write into a GET", status,
                      cv_buf_cstr(&url));
    } else if (keeps_body && !cv_http_trusts(call->client->config, cv_buf_cstr(&call->reply.url),
                                             cv_buf_str(&url))) {
        cv_call_abort(call, true, "status %d would send the body to another origin, %s", status,
                      cv_buf_cstr(&url));
    } else {
        call->redirected_to_get |= !keeps_method;
        send_to(call, cv_buf_str(&url));
    }
}

void cv_call_take_reply(cv_call *call) {
    cv_client *client = call->client;
    cv_say(client->http->log, CV_LOG_DEBUG, "%s %s: %d, %llu bytes",
           cv_request_method(&call->request), cv_buf_cstr(&call->reply.url), call->reply.status,
           (unsigned long long)call->reply.body.size);
    call->server_asked_pause = cv_host_heed(call->host, client->config, &call->reply);
    if (is_redirect(&call->reply)) {
        follow_redirect(call);
    } else if (call->reply.status == 401 && call->token_number && !call->token_renewed) {
        call->token_renewed = true;
        cv_session_reject_token(client->session, call->token_number);
        CV_AUTO(cv_buf) url = {0};
        cv_buf_add(&url, cv_buf_str(&call->reply.url));
        send_to(call, cv_buf_str(&url));
    } else {
        cv_call_move(call, CV_CALL_DONE);
    }
}

static bool is_final(CURLcode result) {
    return result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CERTPROBLEM ||
           result == CURLE_SSL_CACERT_BADFILE || result == CURLE_URL_MALFORMAT ||
           result == CURLE_UNSUPPORTED_PROTOCOL || result == CURLE_NOT_BUILT_IN;
}

void cv_call_end_attempt(cv_call *call, CURLcode result) {
    call->result = result;
    if (call->fault)
        cv_call_move(call, CV_CALL_DONE);
    else if (result == CURLE_ABORTED_BY_CALLBACK)
        cv_call_abort(call, false, "the connection broke before any reply");
    else if (result != CURLE_OK)
        cv_call_abort(call, is_final(result), "%s",
                      call->curl_error[0] ? call->curl_error : curl_easy_strerror(result));
    else if (call->request.exchange == CV_SOCKET)
        call->connected = true;
    else if (cv_tap_observe(call))
        cv_call_take_reply(call);
}

bool cv_call_may_recover(const cv_call *call) {
    if (call->fault)
        return !call->fault_is_final;
    int status = call->reply.status;
    return (status == 403 && call->server_asked_pause) ||
           (!cv_status_is_success(status) &&
            cv_statuses_have(call->client->config->retry.statuses, status));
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
    bool turned_away =
        status == 429 || status == 503 || (status == 403 && call->server_asked_pause);
    return !cv_call_is_repeatable(call) &&
           (call->redirected_to_get || (call->times_sent && !turned_away));
}

static void describe(const cv_call *call, const char *why, cv_buf *out) {
    cv_buf_printf(out,
                  "%s %.*s: ", call->redirected_to_get ? "GET" : cv_request_method(&call->request),
                  CV_FMT(cv_buf_str(&call->reply.url)));
    if (call->fault) {
        cv_buf_adds(out, call->fault);
        return;
    }
    if (why && cv_status_is_success(call->reply.status) && cv_call_got_web_page(call))
        why = cv_call_got_login_page(call) ? "the reply is an HTML login page, not data"
                                           : "the reply is an HTML page, not data";
    cv_buf_printf(out, "%s%sstatus %d", why ? why : "", why ? "; " : "", call->reply.status);
    /* A good reply to a request for a token may hold one that is not yet known as a secret. */
    if (call->body_start.len &&
        !(call->request.anonymous && cv_status_is_success(call->reply.status))) {
        cv_buf_adds(out, ": ");
        cv_excerpt(call->client->http->log, cv_buf_str(&call->body_start), out);
    }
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
    if (failures >= retry.attempts || may_repeat_write(call) ||
        (why && cv_call_got_login_page(call)))
        return false;
    cv_nanos wait = cv_backoff(&retry, failures, cv_chance());
    CV_AUTO(cv_buf) text = {0};
    describe(call, why, &text);
    cv_buf_adds(&text, "; trying again in ");
    cv_duration_format(CV_MAX(wait, call->host ? call->host->paused_until - cv_now() : 0), &text);
    cv_say(client->http->log, CV_LOG_INFO, "%s", cv_buf_cstr(&text));
    client->counts.retries++;
    call->unanswered += unanswered;
    cv_measure(client->http->log, CV_METRIC_RETRIES, route_of(call), NULL, 1);
    begin_attempt(call, cv_now() + wait);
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
