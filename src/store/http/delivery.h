/* delivery.h: what the files of the HTTP store share. */
#pragma once

#include "http/http.h"
#include "http/template.h"
#include "lang/jsonpath/jsonpath.h"
#include "store/http_wait.h"

#include <sys/queue.h>

typedef struct {
    cv_request_template *request;
    const cv_node *batch_node, *http_node;
    struct {
        int64_t count, size; /* count is 0 where each record has a call of its own */
        cv_nanos every;
        enum { CV_BATCH_JSON, CV_BATCH_JSONL } format;
    } batch;
    cv_statuses success, probe;
    const cv_jsonpath *fail_when;
    cv_nanos wait;

    cv_http_config http;
    bool fail_when_is_default;
    bool reads_item; /* the request has templates, so the record must be parsed */
} cv_http_store_options;

extern const cv_sink_type cv_http_sink;

/* The records of one call. */
typedef struct cv_parcel {
    TAILQ_ENTRY(cv_parcel) link;
    const cv_lane *lane;
    cv_batch records;
    cv_request request;
    uint64_t nonce; /* with the records, it makes the idempotency key */
    /* Hashes. Parcels that share one are sent in order, each after the other's outcome. */
    CV_VEC(uint64_t) ties;
    size_t blockers; /* earlier parcels that it is tied to */
    cv_call *call;
} cv_parcel;

TAILQ_HEAD(cv_parcels, cv_parcel);

/* Sends parcels, several at a time, and holds only a few. A false return ends the run. */
typedef struct cv_courier cv_courier;

/* Borrows both. */
cv_courier *cv_courier_new(const cv_http_store_options *options, const cv_store_env *env);
void cv_courier_free(cv_courier *courier);
/* Sends the probe's HEAD and waits for its answer. */
bool cv_courier_probe(cv_courier *courier, cv_err *err);

/* An empty parcel, which stays the courier's. Fill it, then post or refuse it. */
cv_parcel *cv_courier_parcel(cv_courier *courier, const cv_lane *lane);
/* Waits until there is room for the next one. With a concurrency of 1, that is for its outcome. */
bool cv_courier_post(cv_courier *courier, cv_parcel *parcel, cv_err *err);
/* Rejects its records. */
void cv_courier_refuse(cv_courier *courier, cv_parcel *parcel, const cv_err *cause);

/* Takes in the replies that have come and starts what can go, without waiting. */
bool cv_courier_advance(cv_courier *courier, cv_err *err);
/* Waits until each posted record is delivered or rejected. */
bool cv_courier_finish(cv_courier *courier, cv_err *err);
