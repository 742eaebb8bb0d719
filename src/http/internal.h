/* internal.h: what the files of the HTTP loop share.
 *
 * A call is in exactly one of three states. It is on http->waiting while WAITING, on http->active
 * while ACTIVE, and on no list when DONE. Only an ACTIVE call holds a slot of its host. */
#pragma once

#include "codec/gzip.h"
#include "http/auth.h"
#include "http/poller.h"
#include "http/tap.h"

#include <curl/curl.h>
#include <sys/queue.h>

typedef struct {
    const cv_rate *rate;
    cv_nanos next_start;
} cv_pacer;

/* What is known of one origin. It lives while a call uses it or it has something to remember. */
typedef struct {
    char *origin;
    size_t calls;
    int64_t active;
    int64_t allowance; /* a cap on active that 429 and 503 halve and successes raise; 0 is none */
    uint64_t served;   /* all its successes */
    int64_t successes;
    cv_nanos paused_until;
    bool pause_announced;
    CV_VEC(cv_pacer) pacers;
} cv_host;

/* A libcurl handle, and what it points to. An ACTIVE call has one. Afterwards it is kept for the
 * next call of that client, with the options that do not change. */
typedef struct {
    CURL *handle;
    const cv_client *client; /* these two say what it is set up for */
    bool trusted;
    cv_call *call;
    cv_signing signing;
    cv_buf url; /* what parsed_url holds */
    CURLU *parsed_url;
    cv_buf header_lines;
    CV_VEC(struct curl_slist) header_list; /* points into header_lines */
    struct cv_upload *upload;              /* NULL unless the body is a file or parts */
    curl_off_t uploaded;
    int head_lines;
    bool inflates;
    cv_gunzip gunzip;
    char error[CURL_ERROR_SIZE];
} cv_transfer;

typedef enum { CV_CALL_DONE, CV_CALL_WAITING, CV_CALL_ACTIVE } cv_call_state;
TAILQ_HEAD(cv_calls, cv_call);

struct cv_http {
    cv_log *log;
    cv_poller poller;
    bool environment_has_proxy;
    cv_tap *tap;
    struct cv_calls waiting, active;
    CV_VEC(cv_client *) clients;
    CV_VEC(cv_host *) hosts;
    CV_VEC(cv_session *) sessions;
    CV_VEC(cv_transfer *) idle_transfers;
    cv_nanos left_at;    /* when cv_http_wait last returned */
    cv_nanos away;       /* all the time spent outside it */
    const char *held_by; /* why a call may not start yet, for metrics; or NULL */
    uint64_t news;
};

struct cv_client {
    cv_http *http;
    const cv_http_config *config;
    cv_session *session; /* NULL unless its auth fetches tokens */
    char *home_origin;
    cv_str home_start, home_user_info; /* of config->home; the first is all before its path */
    const char *route;
    cv_client_counts counts;
    bool gets_short_replies; /* judged by the latest */
};

struct cv_call {
    TAILQ_ENTRY(cv_call) link;
    cv_call_state state;
    cv_client *client;
    cv_request request;
    int64_t attempts, unanswered; /* the second counts those that came under retry.no_answer */
    int64_t lost_turns;           /* attempts that were throttled while others got through */
    uint64_t served_before;       /* by the host, when the last attempt had failed */
    cv_nanos not_before;
    bool token_renewed;

    /* Of the attempt in hand. */
    int64_t redirects;
    bool redirected_to_get;
    cv_host *host; /* of reply.url */
    bool trusted;
    uint64_t token_number;
    cv_transfer *transfer;
    int times_sent;
    cv_nanos away_at_start;
    cv_nanos started, last_heard; /* on a clock that stops outside cv_http_wait */
    bool head_complete, server_asked_pause;
    bool status_is_implied; /* by the body of a 200 */
    bool paused;            /* a CV_ENDLESS_BODY whose owner is behind */
    bool connected;         /* a CV_SOCKET, which stays ACTIVE */
    cv_reply reply;
    cv_buf body_start; /* kept for errors, since a page scribbles on the body */
    char *fault;       /* why no reply came */
    bool fault_is_final;
    CURLcode result;
};

/* host.c */
cv_host *cv_host_take(cv_http *http, cv_str origin);
void cv_host_free(cv_host *host);
/* When a call with these settings may start: CV_NEVER while the host is full. */
cv_nanos cv_host_ready_at(cv_host *host, const cv_http_config *config, const cv_log *log,
                          cv_nanos now);
void cv_host_count_start(cv_host *host, const cv_http_config *config, cv_nanos now);
/* Learns from a reply. Returns whether it asked for a pause. */
bool cv_host_heed(cv_host *host, const cv_http_config *config, const cv_reply *reply,
                  cv_str body_start);

/* transfer.c: one attempt on one libcurl handle. */
void cv_transfer_start(cv_call *call);
void cv_transfer_stop(cv_call *call);
void cv_transfer_free(cv_transfer *transfer);

/* send.c */
/* Gives the call's handle its request. */
bool cv_send_prepare(cv_call *call, cv_err *err);
/* Appends the headers to send, as lines. Those of auth are among them once the call has started. */
void cv_send_headers(const cv_call *call, cv_buf *out);

/* receive.c */
void cv_receive_set_up(cv_transfer *transfer);
/* For a transfer that libcurl has ended with no error: fails if the reply is not whole. */
bool cv_receive_finish(cv_transfer *transfer, cv_err *err);

/* tap.c */
/* Returns whether a tap has dealt with a call that was about to be sent. */
bool cv_tap_answer(cv_call *call);
/* On false, the call has been ended. */
bool cv_tap_observe(cv_call *call);

/* call.c */
void cv_call_begin_attempt(cv_call *call, cv_nanos not_before);
void cv_call_end_attempt(cv_call *call, CURLcode result);
/* Ends the attempt on the reply that the call holds, or follows where that leads. */
void cv_call_take_reply(cv_call *call);
CV_PRINTF(3, 4) void cv_call_abort(cv_call *call, bool final, const char *format, ...);
void cv_call_move(cv_call *call, cv_call_state state);

/* outcome.c */
bool cv_call_is_repeatable(const cv_call *call);

/* libcurl 8.6 gave its limits a code of their own, CURLE_TOO_LARGE. */
static inline bool cv_curl_found_too_large(CURLcode result) {
    return result == CURLE_OUT_OF_MEMORY || (int)result == 100;
}

static inline const char *cv_call_route(const cv_call *call) {
    return call->request.route ? call->request.route : call->client->route;
}

/* As any redirects have left it. */
static inline const char *cv_call_method(const cv_call *call) {
    return call->redirected_to_get ? "GET" : cv_request_method(&call->request);
}

static inline cv_nanos cv_loop_time(const cv_http *http) {
    return cv_now() - http->away;
}
