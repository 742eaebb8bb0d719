/* culvert convert: prints any kind of file as a native pipeline. It needs none of the secrets. */
#include "cli/options.h"
#include "codec/yaml.h"

cv_exit cv_command_convert(cv_log *log, int argc, char **argv) {
    CV_AUTO(cv_invocation) invocation = {.variables.keep_references = true};
    CV_AUTO(cv_buf) text = {0};
    cv_err err;
    if (!cv_invocation_load(&invocation, log, argc, argv, &err))
        return cv_exit_with(log, CV_EXIT_USAGE, &err);
    if (!cv_invocation_plan(&invocation, &err)) {
        if (!invocation.variables.one_was_unset)
            return cv_exit_with(log, CV_EXIT_USAGE, &err);
        cv_wrap(&err, "not checked any further");
        cv_say_err(log, CV_LOG_WARNING, &err);
    }
    cv_yaml_write(invocation.document, &text);
    return cv_print(log, cv_buf_str(&text));
}
