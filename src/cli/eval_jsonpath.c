/* culvert eval jsonpath: prints the matches as one array. */
#include "cli/cli.h"
#include "lang/jsonpath/jsonpath.h"

/* Matches can hold one another, so they can be far larger than their document. */
#define MAX_OUTPUT_BYTES (2 * CV_RECORD_MAX_BYTES)

static bool print_matches(const cv_matches *matches, cv_buf *out, cv_err *err) {
    cv_buf_addc(out, '[');
    for (size_t i = 0; i < matches->count; i++) {
        cv_json_write_comma(out);
        cv_json_write(out, matches->at[i]);
        if (out->len > MAX_OUTPUT_BYTES) {
            out->len = 0;
            return cv_fail(err, "the matches are past the limit of %zu MiB",
                           MAX_OUTPUT_BYTES / CV_MIB);
        }
    }
    cv_buf_adds(out, "]\n");
    return true;
}

cv_exit cv_eval_jsonpath(const cv_source *source, const cv_log *log, cv_buf *out, cv_err *err) {
    cv_source line = *source;
    if (line.start.file && cv_str_ends(line.text, "\n")) /* it ends the file, not the path */
        line.text.len -= cv_str_ends(line.text, "\r\n") ? 2 : 1;

    CV_AUTO(cv_arena) arena = {0};
    const cv_jsonpath *path;
    if (!cv_jsonpath_compile(&arena, &line, &path, err))
        return CV_EXIT_USAGE;

    CV_AUTO(cv_json) input = {0};
    cv_matches matches = {0};
    bool done = cv_eval_read_input(&input, err) &&
                (input.root || cv_fail(err, "there is no JSON on standard input")) &&
                cv_jsonpath_select(path, input.root, &matches, err) &&
                print_matches(&matches, out, err);
    free(matches.at);
    return done ? CV_EXIT_OK : CV_EXIT_FAILED;
}
