/* advice.h: why a call failed or waits, in the terms that a user can act on. */
#pragma once

#include "http/http.h"

/* What to do about a failed call; NULL where there is nothing to add. */
const char *cv_call_advice(const cv_call *call);
/* Whether the reply is HTML; and whether that asks the reader to sign in. */
bool cv_call_got_web_page(const cv_call *call);
bool cv_call_got_login_page(const cv_call *call);
/* Whether the attempt found no such host, or nothing that listens there. */
bool cv_call_found_no_server(const cv_call *call);
/* The reply's content type, as soon as its head has come. */
cv_str cv_call_content_type(const cv_call *call);

typedef struct {
    enum { CV_NOT_HELD, CV_HELD_BY_BACKOFF, CV_HELD_BY_SERVER } by;
    cv_nanos until; /* by cv_now() */
} cv_hold;

/* What the client's requests are waiting for. */
cv_hold cv_client_hold(const cv_client *client);
