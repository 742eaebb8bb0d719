/* culvert init: prints a pipeline to start from. */
#include "cli/init_api.h"
#include "cli/launch.h"
#include "http/url.h"

static const char next_steps[] =
    "    # With a key, a table is updated and not replaced:\n"
    "    # key: id\n"
    "    # To fetch only what has changed, where the API can filter by time:\n"
    "    # incremental: { field: $.updated_at, param: since }\n"
    "\n";

static void write_destination(const char *to, cv_buf *out) {
    if (!to) {
        cv_buf_adds(out, "# Standard output is the default.\n# to: sqlite:data.db\n");
        return;
    }
    cv_buf_adds(out, "to: ");
    cv_json_write_string(out, cv_str_of(to));
    cv_buf_addc(out, '\n');
}

cv_exit cv_command_init(cv_log *log, int argc, char **argv) {
    bool has_url = false;
    for (int i = 1; i < argc; i++)
        has_url |= cv_url_is_absolute(cv_str_of(argv[i]));
    if (!has_url && argc == 2 && argv[1][0] != '-')
        return cv_init_api(log, argv[1]);
    CV_AUTO(cv_launch) launch = {0};
    cv_exit status = has_url ? cv_launch_load(&launch, log, argc, argv) : CV_EXIT_OK;
    if (status == CV_EXIT_OK && !cv_launch_has_url(&launch)) {
        cv_say(log, CV_LOG_ERROR, "usage: culvert init URL [OPTIONS], or culvert init OPENAPI");
        return CV_EXIT_USAGE;
    }
    if (status == CV_EXIT_OK)
        status = cv_launch_prepare(&launch, log);
    if (status != CV_EXIT_OK && !launch.was_read)
        return status;
    CV_AUTO(cv_buf) text = {0};
    CV_AUTO(cv_buf) to = {0};
    cv_url_pipeline_write(&launch, &text);
    cv_buf_adds(&text, next_steps);
    cv_secrets_mask(&log->secrets, cv_str_of(launch.invocation.overrides.to), &to);
    write_destination(to.len ? cv_buf_cstr(&to) : NULL, &text);
    if (status != CV_EXIT_OK)
        cv_say(log, CV_LOG_ERROR, "the pipeline will not run until each 'unknown' is filled in");
    return cv_print(log, cv_buf_str(&text)) == CV_EXIT_OK ? status : CV_EXIT_FAILED;
}
