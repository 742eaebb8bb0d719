#include "engine/prefetch.h"

static bool same_request(const cv_request *a, const cv_request *b) {
    return cv_str_eq(cv_buf_str(&a->url), cv_buf_str(&b->url)) &&
           cv_str_eq(cv_buf_str(&a->body), cv_buf_str(&b->body));
}

static void cancel_guesses(cv_prefetch *prefetch) {
    while (prefetch->calls.count)
        cv_call_free(prefetch->calls.at[--prefetch->calls.count]);
}

cv_call *cv_prefetch_take(cv_prefetch *prefetch, cv_client *client, const cv_request *wanted) {
    bool hit = prefetch->expects && same_request(&prefetch->expected, wanted);
    prefetch->window = hit ? prefetch->window * 2 : 1;
    if (!prefetch->calls.count || !same_request(cv_call_request(prefetch->calls.at[0]), wanted)) {
        cancel_guesses(prefetch);
        return cv_call_start(client, wanted);
    }
    cv_call *call = prefetch->calls.at[0];
    memmove(prefetch->calls.at, prefetch->calls.at + 1,
            --prefetch->calls.count * sizeof(cv_call *));
    return call;
}

void cv_prefetch_refill(cv_prefetch *prefetch, cv_client *client, const cv_pager *pager,
                        const cv_request *plain, int64_t most) {
    prefetch->window = cv_pager_knows_end(pager) ? most : CV_MIN(prefetch->window, most);
    prefetch->expects = cv_pager_guess(pager, plain, 1, &prefetch->expected);
    for (int64_t ahead = (int64_t)prefetch->calls.count + 1;
         ahead < prefetch->window && cv_pager_guess(pager, plain, ahead, &prefetch->scratch);
         ahead++)
        CV_PUSH(prefetch->calls, cv_call_start(client, &prefetch->scratch));
}

void cv_prefetch_drop(cv_prefetch *prefetch) {
    cancel_guesses(prefetch);
    free(prefetch->calls.at);
    cv_request_drop(&prefetch->expected);
    cv_request_drop(&prefetch->scratch);
    *prefetch = (cv_prefetch){0};
}
