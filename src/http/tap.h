/* tap.h: a way to see the loop's exchanges, and to answer them in the server's place. Each
 * redirect, retry and request for a token is an exchange of its own. */
#pragma once

#include "http/http.h"

/* Borrowed for the call. None of it is masked. */
typedef struct {
    const cv_request *request;
    const cv_http_config *config; /* of the client that makes it */
    const char *method;           /* these two are as any redirects have left them */
    cv_str url;
    cv_str headers; /* all that are sent; before sending, those of auth are not among them */
} cv_tapped;

typedef enum { CV_TAP_PASSES, CV_TAP_ANSWERS, CV_TAP_REFUSES } cv_tap_verdict;

typedef struct cv_tap cv_tap;
struct cv_tap {
    /* Optional. To answer, it fills in the reply's status, headers and body. */
    cv_tap_verdict (*answer)(cv_tap *tap, const cv_tapped *exchange, cv_reply *reply, cv_err *err);
    /* Optional. Sees each whole reply from a server. False fails the call. */
    bool (*observe)(cv_tap *tap, const cv_tapped *exchange, const cv_reply *reply, cv_err *err);
    bool offline; /* no server is asked, so there is no backoff or rate limit to wait for */
    cv_tap *next; /* is asked what this one passes, and also observes */
};

/* Borrows tap, which may be NULL. */
void cv_http_set_tap(cv_http *http, cv_tap *tap);
