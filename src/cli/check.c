/* culvert check: finds the mistakes that need no request. */
#include "cli/options.h"

cv_exit cv_command_check(cv_log *log, int argc, char **argv) {
    CV_AUTO(cv_invocation) invocation = {0};
    cv_err err;
    if (!cv_invocation_load(&invocation, log, argc, argv, &err) ||
        !cv_invocation_plan(&invocation, &err))
        return cv_exit_with(log, CV_EXIT_USAGE, &err);
    size_t count = invocation.plan->stream_count;
    cv_say(log, CV_LOG_INFO, "%s is valid, with %zu stream%s", invocation.file, count,
           count == 1 ? "" : "s");
    return CV_EXIT_OK;
}
