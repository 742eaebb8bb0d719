#include "store/http_wait.h"

#define GRACE (10 * CV_SECOND)
#define GLANCE_EVERY (200 * CV_MILLISECOND)

bool cv_store_wait_for_http(const cv_store_env *env, cv_nanos *stop_by, cv_err *err) {
    cv_nanos now = cv_now();
    if (!*stop_by && env->stopping(env->engine))
        *stop_by = now + (env->stops_at_once ? 0 : GRACE);
    if (*stop_by && now > *stop_by)
        return cv_fail(err, "stopped with records still on their way; the next run sends them");
    cv_http_wait(env->http, now + GLANCE_EVERY, NULL, 0);
    return true;
}
