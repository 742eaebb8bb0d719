/* culvert eval jolt: prints what a chain makes of the JSON on standard input. */
#include "cli/cli.h"
#include "step/jolt.h"

cv_exit cv_eval_jolt(const cv_source *source, const cv_log *log, cv_buf *out, cv_err *err) {
    CV_AUTO(cv_arena) arena = {0};
    cv_log warnings = {log->most_detail, log->write, log->host};
    cv_decoder decoder = {&arena, &warnings, &(cv_variables){0}};
    cv_jolt_settings *jolt;
    if (!cv_jolt_decode(&decoder, cv_node_new(&arena, CV_TEXT, source->text, source->start),
                        CV_VERBATIM, &jolt, err))
        return CV_EXIT_USAGE;

    CV_AUTO(cv_json) input = {0};
    if (!cv_eval_read_input(&input, err) ||
        !(input.root || cv_fail(err, "there is no JSON on standard input")) ||
        !cv_jolt_transform(jolt, input.root, NULL, out, err))
        return CV_EXIT_FAILED;
    if (out->len)
        cv_buf_addc(out, '\n');
    return CV_EXIT_OK;
}
