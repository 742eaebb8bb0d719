/* Usage: bench-gotemplate-culvert TEMPLATE ROUNDS < records.jsonl
 * Renders each record that many times, afresh each time, and prints its text as a JSON string. */
#include "base/file.h"
#include "lang/gotemplate/gotemplate.h"

#include <stdio.h>
#include <unistd.h>

static bool render_all(const char *source, int64_t rounds, cv_err *err) {
    CV_AUTO(cv_arena) arena = {0};
    CV_AUTO(cv_buf) input = {0};
    CV_AUTO(cv_buf) text = {0};
    CV_AUTO(cv_buf) output = {0};
    CV_AUTO(cv_json) record = {0};
    const cv_gt_template *template = NULL;
    cv_gt_run *run = cv_gt_run_new(CV_GT_EXACT_NUMBERS);
    cv_arena_defer(&arena, cv_gt_run_free, run);
    if (!cv_gt_compile(&arena, &(cv_source){cv_str_of(source)}, &template, err) ||
        !cv_fd_read_all(STDIN_FILENO, "standard input", CV_RECORD_MAX_BYTES, &input, err))
        return false;
    for (cv_str rest = cv_buf_str(&input); rest.len;) {
        if (!cv_json_parse(&record, cv_str_cut(&rest, '\n'), err))
            return false;
        for (int64_t round = 0; round < rounds; round++) {
            text.len = 0;
            cv_gt_reset(run);
            if (!cv_gt_render(run, template, cv_gt_json(run, record.root), NULL, &text, err))
                return false;
        }
        cv_json_write_string(&output, cv_buf_str(&text));
        cv_buf_addc(&output, '\n');
    }
    return cv_fd_write_all(STDOUT_FILENO, "standard output", cv_buf_str(&output), err);
}

int main(int argc, char **argv) {
    int64_t rounds = 0;
    cv_err err = {.text = "usage: bench-gotemplate-culvert TEMPLATE ROUNDS"};
    if (argc == 3 && cv_str_to_int(cv_str_of(argv[2]), &rounds) &&
        render_all(argv[1], rounds, &err))
        return 0;
    (void)fprintf(stderr, "%s\n", err.text);
    return 1;
}
