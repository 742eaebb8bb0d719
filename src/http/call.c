/* The life of a call: its attempts, their redirects, and a renewed token. */
#include "http/graphql.h"
#include "http/internal.h"
#include "http/url.h"

#include <stdio.h>

static void count_request(const cv_call *call) {
    const cv_log *log = call->client->http->log;
    char status[16] = "error";
    if (!log->measure || !(call->fault || call->reply.status)) /* cancelled */
        return;
    if (!call->fault)
        snprintf(status, sizeof status, "%d", call->reply.status);
    cv_measure(log, CV_METRIC_REQUESTS, cv_call_route(call), status, 1);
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
        call->paused = call->status_is_implied = false;
    call->reply.status = call->times_sent = 0;
    call->reply.headers.len = call->body_start.len = call->token_number = 0;
    call->result = CURLE_OK;
    cv_spool_clear(&call->reply.body);
}

/* Parsing a URL is dear beside a small call. */
static bool is_plainly_home(const cv_client *client, cv_str url) {
    cv_str start = client->home_start, rest = cv_str_from(url, start.len);
    return start.len && cv_str_eq(cv_str_upto(url, start.len), start) &&
           (!rest.len || rest.ptr[0] == '/' || rest.ptr[0] == '?');
}

/* Queues the call for url, which is not one of its own buffers but for the request's. */
static void send_to(cv_call *call, cv_str url) {
    const cv_client *client = call->client;
    cv_call_move(call, CV_CALL_DONE);
    forget_reply(call);
    cv_buf_set(&call->reply.url, url);
    CV_AUTO(cv_buf) parsed = {0};
    cv_err err;
    if (!is_plainly_home(client, url) && !cv_url_origin(url, &parsed, &err)) {
        cv_call_abort(call, true, "%s", err.text);
        return;
    }
    cv_str origin = parsed.len ? cv_buf_str(&parsed) : cv_str_of(client->home_origin);
    if (call->host)
        call->host->calls--;
    call->host = cv_host_take(client->http, origin);
    if (call->request.anonymous)
        call->trusted = cv_url_same_origin(url, cv_buf_str(&call->request.url));
    else
        call->trusted =
            cv_str_is(origin, client->home_origin) || cv_http_trusts(client->config, NULL, url);
    cv_call_move(call, CV_CALL_WAITING);
}

/* Within the same attempt. */
static void send_again(cv_call *call) {
    CV_AUTO(cv_buf) url = {0};
    cv_buf_add(&url, cv_buf_str(&call->reply.url));
    send_to(call, cv_buf_str(&url));
}

void cv_call_begin_attempt(cv_call *call, cv_nanos not_before) {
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
    cv_call_begin_attempt(call, request->not_before);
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
        curl_easy_pause(call->transfer->handle, CURLPAUSE_CONT);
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

static void take_implied_status(cv_call *call) {
    if (call->reply.status != 200 || call->request.exchange != CV_WHOLE_BODY ||
        call->reply.body.size > call->body_start.len)
        return;
    call->reply.status = cv_graphql_status(cv_buf_str(&call->body_start));
    call->status_is_implied = call->reply.status != 200;
}

void cv_call_take_reply(cv_call *call) {
    cv_client *client = call->client;
    cv_say(client->http->log, CV_LOG_DEBUG, "%s %s: %d, %llu bytes",
           cv_request_method(&call->request), cv_buf_cstr(&call->reply.url), call->reply.status,
           (unsigned long long)call->reply.body.size);
    take_implied_status(call);
    call->server_asked_pause =
        cv_host_heed(call->host, client->config, &call->reply, cv_buf_str(&call->body_start));
    if (is_redirect(&call->reply)) {
        follow_redirect(call);
    } else if (call->reply.status == 401 && call->token_number && !call->token_renewed) {
        call->token_renewed = true;
        cv_session_reject_token(client->session, call->token_number);
        send_again(call);
    } else {
        cv_call_move(call, CV_CALL_DONE);
    }
}

/* The faults of settings, and of sizes. Any other may be the network's or a passing one of the
 * server's; so may UNSUPPORTED_PROTOCOL, which here means a reply that is not HTTP. */
static bool is_final(CURLcode result) {
    switch (result) {
    case CURLE_URL_MALFORMAT:
    case CURLE_NOT_BUILT_IN:
    case CURLE_BAD_FUNCTION_ARGUMENT:
    case CURLE_READ_ERROR:
    case CURLE_LOGIN_DENIED:
    case CURLE_AUTH_ERROR:
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_SSL_CACERT_BADFILE:
    case CURLE_SSL_CLIENTCERT:
        return true;
    default:
        return cv_curl_found_too_large(result);
    }
}

/* libcurl's clock for connecting goes on while a sink keeps the loop from running. */
static bool was_neglected(const cv_call *call) {
    return call->result == CURLE_OPERATION_TIMEDOUT && !call->times_sent &&
           call->client->http->away - call->away_at_start >
               call->client->config->connect_timeout / 2;
}

void cv_call_end_attempt(cv_call *call, CURLcode result) {
    const char *words = call->transfer->error;
    cv_err err;
    call->result = result;
    if (call->fault)
        cv_call_move(call, CV_CALL_DONE);
    else if (was_neglected(call))
        send_again(call);
    else if (result == CURLE_ABORTED_BY_CALLBACK)
        cv_call_abort(call, false, "the connection broke before any reply");
    else if (result != CURLE_OK)
        cv_call_abort(call, is_final(result), "%s", *words ? words : curl_easy_strerror(result));
    else if (call->request.exchange == CV_SOCKET)
        call->connected = true;
    else if (!cv_receive_finish(call->transfer, &err))
        cv_call_abort(call, false, "%s", err.text);
    else if (cv_tap_observe(call))
        cv_call_take_reply(call);
}
