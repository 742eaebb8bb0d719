/* prefetch.h: predict, then verify. Guessed pages are fetched ahead, and one is used only when the
 * pager asks for exactly that request, so fetching in parallel cannot change a result. */
#pragma once

#include "engine/pager.h"
#include "http/http.h"

/* Zero has guessed nothing. */
typedef struct {
    CV_VEC(cv_call *) calls; /* for the pages after the next, in order */
    cv_request expected;     /* the page after the next, whether or not it was sent */
    cv_request scratch;
    bool expects;
    int64_t window; /* requests in flight, the real one included */
} cv_prefetch;

/* The call for the request that the pager wants: a guess that fits, or else a new one. */
cv_call *cv_prefetch_take(cv_prefetch *prefetch, cv_client *client, const cv_request *wanted);
/* Guesses what follows it, with up to `most` requests in flight. */
void cv_prefetch_refill(cv_prefetch *prefetch, cv_client *client, const cv_pager *pager,
                        const cv_request *plain, int64_t most);
void cv_prefetch_drop(cv_prefetch *prefetch);
