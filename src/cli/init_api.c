#include "cli/init_api.h"

#include "dialect/openapi.h"

cv_exit cv_init_api(cv_log *log, const char *path) {
    CV_AUTO(cv_arena) arena = {0};
    CV_AUTO(cv_buf) text = {0};
    cv_err err;
    return cv_api_write_pipeline(&arena, log, path, NULL, &text, &err)
               ? cv_print(log, cv_buf_str(&text))
               : cv_exit_with(log, CV_EXIT_USAGE, &err);
}
