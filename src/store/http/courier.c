/* Keeps several calls in flight, in order where parcels are tied, and judges their outcomes.
 *
 * A parcel is on one list: loose while it is filled, posted until its outcome, and then spare. */
#include "http/advice.h"
#include "store/http/delivery.h"

enum {
    /* More are started than may be in flight, so that a backoff leaves no connection idle. */
    PARCELS_FOR_EACH_CONNECTION = 4,
    /* After so many calls in a row have used up their retries, the receiver counts as down. */
    FAILURES_THAT_MEAN_DOWN = 3,
};
#define POSTED_MAX_BYTES (16 * CV_MIB)

struct cv_courier {
    const cv_http_store_options *options;
    const cv_store_env *env;
    cv_client *client;
    struct cv_parcels loose, posted, spare;
    size_t posted_count, posted_bytes;
    int64_t failures; /* in a row */
    cv_nanos down_since, stop_by;
    cv_buf body; /* of the reply in hand */
};

cv_courier *cv_courier_new(const cv_http_store_options *options, const cv_store_env *env) {
    cv_courier *courier = CV_NEW(cv_courier);
    *courier = (cv_courier){options, env, cv_client_new(env->http, &options->http)};
    cv_client_set_route(courier->client, "delivery");
    TAILQ_INIT(&courier->loose);
    TAILQ_INIT(&courier->posted);
    TAILQ_INIT(&courier->spare);
    return courier;
}

void cv_courier_free(cv_courier *courier) {
    TAILQ_CONCAT(&courier->spare, &courier->loose, link);
    TAILQ_CONCAT(&courier->spare, &courier->posted, link);
    for (cv_parcel *parcel = TAILQ_FIRST(&courier->spare), *next; parcel; parcel = next) {
        next = TAILQ_NEXT(parcel, link);
        cv_call_free(parcel->call);
        cv_batch_drop(&parcel->records);
        cv_request_drop(&parcel->request);
        free(parcel->ties.at);
        free(parcel);
    }
    cv_buf_drop(&courier->body);
    free(courier);
}

cv_parcel *cv_courier_parcel(cv_courier *courier, const cv_lane *lane) {
    cv_parcel *parcel = TAILQ_FIRST(&courier->spare);
    if (parcel)
        TAILQ_REMOVE(&courier->spare, parcel, link);
    else
        parcel = CV_NEW(cv_parcel);
    TAILQ_INSERT_HEAD(&courier->loose, parcel, link);
    parcel->lane = lane;
    parcel->ties.count = parcel->blockers = 0;
    cv_batch_truncate(&parcel->records, 0);
    return parcel;
}

static void reject(const cv_courier *courier, const cv_parcel *parcel, const cv_err *cause,
                   bool may_have_landed) {
    const cv_store_env *env = courier->env;
    CV_AUTO(cv_buf) scratch = {0};
    for (size_t i = 0; i < parcel->records.records.count; i++)
        env->reject(env->engine,
                    (cv_refusal){parcel->lane, cv_batch_json(&parcel->records, i, &scratch), cause,
                                 parcel->records.records.at[i].raw,
                                 may_have_landed ? parcel->nonce : 0});
}

void cv_courier_refuse(cv_courier *courier, cv_parcel *parcel, const cv_err *cause) {
    reject(courier, parcel, cause, false);
    TAILQ_REMOVE(&courier->loose, parcel, link);
    TAILQ_INSERT_HEAD(&courier->spare, parcel, link);
}

static int compare_ties(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* Their ties are sorted. */
static bool are_tied(const cv_parcel *a, const cv_parcel *b) {
    for (size_t i = 0, j = 0; i < a->ties.count && j < b->ties.count;) {
        if (a->ties.at[i] == b->ties.at[j])
            return true;
        ++*(a->ties.at[i] < b->ties.at[j] ? &i : &j);
    }
    return false;
}

static size_t weight_of(const cv_parcel *parcel) {
    return CV_MAX(parcel->records.text.len, parcel->request.body.len);
}

static void retire(cv_courier *courier, cv_parcel *parcel) {
    for (cv_parcel *later = parcel; parcel->ties.count && (later = TAILQ_NEXT(later, link));)
        later->blockers -= are_tied(parcel, later);
    cv_call_free(parcel->call);
    parcel->call = NULL;
    courier->posted_count--;
    courier->posted_bytes -= weight_of(parcel);
    TAILQ_REMOVE(&courier->posted, parcel, link);
    TAILQ_INSERT_HEAD(&courier->spare, parcel, link);
}

static bool is_down(const cv_courier *courier) {
    return courier->failures >= FAILURES_THAT_MEAN_DOWN;
}

static void count_failure(cv_courier *courier) {
    if (++courier->failures != FAILURES_THAT_MEAN_DOWN)
        return;
    courier->down_since = cv_now();
    cv_say(courier->env->log, CV_LOG_WARNING,
           "%s seems to be down, so each call gets one try until it answers",
           courier->options->request->url_text);
}

static void give_up(const cv_courier *courier, const cv_parcel *parcel, const char *why,
                    bool may_have_landed) {
    cv_err cause;
    cv_call_fail(parcel->call, why, &cause);
    reject(courier, parcel, &cause, may_have_landed);
}

/* For a reply whose status means delivered. NULL unless it is a 2xx whose body says otherwise. */
static const char *complaint_in(cv_courier *courier, const cv_parcel *parcel, cv_err *err) {
    const cv_http_store_options *options = courier->options;
    const cv_reply *reply = cv_call_reply(parcel->call);
    cv_buf *body = &courier->body;
    body->len = 0;
    if (!options->fail_when || !reply || !cv_status_is_success(reply->status))
        return NULL;
    if (!cv_reply_read_body(reply, body, err))
        return err->text;
    /* Errors that were sent may only be echoed. */
    if (options->fail_when_is_default &&
        (!cv_str_has(cv_buf_str(body), "\"errors\"") ||
         cv_str_has(cv_buf_str(&parcel->request.body), "\"errors\"")))
        return NULL;
    CV_AUTO(cv_json) json = {0};
    bool holds = false;
    if (cv_json_parse_in_place(&json, body, err) &&
        !cv_jsonpath_test(options->fail_when, json.root, &holds, err))
        return err->text;
    return holds ? "the reply reports an error (fail_when)" : NULL;
}

/* Takes an attempt that has ended, and returns whether that was the last. */
static bool conclude(cv_courier *courier, cv_parcel *parcel) {
    const cv_reply *reply = cv_call_reply(parcel->call);
    /* A gateway that wants a login sends the call on to a page that answers 200. */
    bool was_diverted = reply && cv_call_got_login_page(parcel->call) &&
                        !cv_str_eq(cv_buf_str(&reply->url), cv_buf_str(&parcel->request.url));
    if (!was_diverted &&
        cv_statuses_have(courier->options->success, cv_call_status(parcel->call))) {
        cv_err trouble;
        const char *complaint = complaint_in(courier, parcel, &trouble);
        if (complaint)
            give_up(courier, parcel, complaint, false);
        courier->failures = 0;
        return true;
    }
    bool may_recover = cv_call_may_recover(parcel->call);
    /* A receiver that refuses the record, or asks for less haste, is not down. */
    bool is_outage = may_recover && (!reply || reply->status >= 500);
    if (reply && !is_outage)
        courier->failures = 0;
    if (may_recover && !is_down(courier) && cv_call_retry(parcel->call, NULL))
        return false;
    if (is_outage)
        count_failure(courier);
    bool is_unlisted = reply && cv_status_is_success(reply->status);
    give_up(courier, parcel, is_unlisted ? "not among the statuses of 'success'" : NULL, is_outage);
    return true;
}

/* Returns whether the parcel has had its outcome. */
static bool advance_parcel(cv_courier *courier, cv_parcel *parcel) {
    if (!parcel->call && !parcel->blockers && !parcel->lane->stopped)
        parcel->call = cv_call_start(courier->client, &parcel->request);
    while (parcel->call && cv_call_done(parcel->call))
        if (conclude(courier, parcel))
            return true;
    if (parcel->call || !parcel->lane->stopped)
        return false;
    reject(courier, parcel, &(cv_err){.text = "not sent"}, false);
    return true;
}

bool cv_courier_advance(cv_courier *courier, cv_err *err) {
    for (cv_parcel *parcel = TAILQ_FIRST(&courier->posted), *next; parcel; parcel = next) {
        next = TAILQ_NEXT(parcel, link);
        if (advance_parcel(courier, parcel))
            retire(courier, parcel);
    }
    const cv_http_store_options *options = courier->options;
    if (!is_down(courier) || !courier->posted_count ||
        cv_now() - courier->down_since < options->wait)
        return true;
    CV_AUTO(cv_buf) limit = {0};
    cv_duration_format(options->wait, &limit);
    return cv_fail(err, "%s has been down for %s, the limit that 'wait' sets",
                   options->request->url_text, cv_buf_cstr(&limit));
}

static bool is_full(const cv_courier *courier) {
    size_t connections = (size_t)courier->options->http.concurrency;
    return courier->posted_bytes >= POSTED_MAX_BYTES ||
           courier->posted_count >=
               (connections == 1 ? 1 : connections * PARCELS_FOR_EACH_CONNECTION);
}

static bool is_busy(const cv_courier *courier) {
    return courier->posted_count > 0;
}

static bool wait_while(cv_courier *courier, bool (*condition)(const cv_courier *), cv_err *err) {
    while (condition(courier))
        if (!cv_store_wait_for_http(courier->env, &courier->stop_by, err) ||
            !cv_courier_advance(courier, err))
            return false;
    return true;
}

bool cv_courier_post(cv_courier *courier, cv_parcel *parcel, cv_err *err) {
    if (parcel->ties.count > 1)
        qsort(parcel->ties.at, parcel->ties.count, sizeof *parcel->ties.at, compare_ties);
    for (const cv_parcel *earlier = TAILQ_FIRST(&courier->posted); earlier && parcel->ties.count;
         earlier = TAILQ_NEXT(earlier, link))
        parcel->blockers += are_tied(earlier, parcel);
    TAILQ_REMOVE(&courier->loose, parcel, link);
    TAILQ_INSERT_TAIL(&courier->posted, parcel, link);
    courier->posted_count++;
    courier->posted_bytes += weight_of(parcel);
    if (advance_parcel(courier, parcel))
        retire(courier, parcel);
    return wait_while(courier, is_full, err);
}

bool cv_courier_finish(cv_courier *courier, cv_err *err) {
    return cv_courier_advance(courier, err) && wait_while(courier, is_busy, err);
}

bool cv_courier_probe(cv_courier *courier, cv_err *err) {
    const cv_http_store_options *options = courier->options;
    const cv_request_template *usual = options->request;
    cv_request_template head = {"HEAD", usual->url, usual->query, usual->headers};
    CV_AUTO(cv_request) request = {0};
    if (!cv_request_render(&head, &options->http, &(cv_render){0}, &request, err))
        return cv_wrap(err, "probe");
    cv_call *call = cv_call_start(courier->client, &request);
    bool passed = false, going = true;
    while (going && !passed) {
        const cv_reply *reply = cv_call_reply(call);
        if (!cv_call_done(call))
            going = cv_store_wait_for_http(courier->env, &courier->stop_by, err);
        else if (reply && cv_statuses_have(options->probe, reply->status))
            passed = true;
        else if (!cv_call_may_recover(call) || !cv_call_retry(call, NULL))
            going = cv_call_fail(call, NULL, err);
    }
    cv_call_free(call);
    return passed || cv_wrap(err, "checking the connection (probe)");
}
