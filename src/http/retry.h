/* retry.h: when to try again, and how long to wait. No I/O: the time and chance are arguments. */
#pragma once

#include "config/form.h"
#include "http/message.h"

/* One status, a class such as 4xx, or all of them. */
typedef struct {
    int least, most;
} cv_status_range;

/* Takes "404", "4xx" and "default". */
bool cv_status_range_parse(cv_str text, cv_pos pos, cv_status_range *out, cv_err *err);

typedef struct {
    cv_status_range *at;
    size_t count;
} cv_statuses;

#define CV_STATUS_PATTERN "[1-9]([0-9][0-9]|[xX][xX])|default"
cv_decode_fn cv_as_statuses; /* from a list, or text with commas */
bool cv_statuses_have(cv_statuses statuses, int status);

typedef struct {
    int64_t attempts;
    cv_nanos delay, max_delay, max_wait;
    double factor;
    cv_statuses statuses;
    /* With attempts, requests that get no reply are counted and delayed apart from the others. */
    struct cv_no_answer {
        int64_t attempts;
        cv_nanos delay;
    } no_answer;
} cv_retry;

extern const cv_field cv_retry_fields[];

/* The wait after that many failures in a row. chance, in [0, 1), adds up to a quarter. */
cv_nanos cv_backoff(const cv_retry *retry, int64_t failures, double chance);
double cv_chance(void);

/* Whether the reply asks clients to hold off: by Retry-After, by a spent quota's reset header, or
 * in its body. *pause is 0 where that moment is past. */
bool cv_reply_asks_pause(const cv_reply *reply, cv_str body_start, cv_nanos wall_now,
                         cv_nanos *pause);
/* Whether it says that a quota is spent for longer than is worth waiting. */
bool cv_reply_is_out_of_quota(const cv_reply *reply, cv_str body_start);

typedef enum { CV_NO_HINT, CV_DO_RETRY, CV_DO_NOT_RETRY } cv_retry_hint;
/* What Stripe-Should-Retry or X-Should-Retry says. */
cv_retry_hint cv_reply_retry_hint(const cv_reply *reply);
