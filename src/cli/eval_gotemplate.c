/* culvert eval gotemplate: renders a Go template over the JSON on standard input. */
#include "cli/cli.h"
#include "lang/gotemplate/gotemplate.h"

cv_eval_fn cv_eval_gotemplate;

cv_exit cv_eval_gotemplate(const cv_source *source, const cv_log *log, cv_buf *out, cv_err *err) {
    CV_AUTO(cv_arena) arena = {0};
    CV_AUTO(cv_json) input = {0};
    const cv_gt_template *template = NULL;
    if (!cv_gt_compile(&arena, source, &template, err))
        return CV_EXIT_USAGE;
    if (!cv_eval_read_input(&input, err))
        return CV_EXIT_FAILED;
    cv_gt_run *run = cv_gt_run_new(CV_GT_GO_NUMBERS);
    cv_arena_defer(&arena, cv_gt_run_free, run);
    if (!cv_gt_render(run, template, cv_gt_json(run, input.root), NULL, out, err)) {
        out->len = 0;
        return CV_EXIT_FAILED;
    }
    cv_buf_addc(out, '\n');
    return CV_EXIT_OK;
}
