/* template § data */
#include "lang/gotemplate/gotemplate.h"
#include "fuzz.h"

static void fuzz(fuzz_case *c) {
    cv_source source = {next_part(c)};
    const cv_gt_template *template;
    if (!cv_gt_compile(&c->arena, &source, &template, &c->err))
        return;
    cv_gt_run *run = cv_gt_run_new(CV_GT_GO_NUMBERS);
    cv_gt_render(run, template, cv_gt_json(run, next_json(c)), NULL, &c->out, &c->err);
    cv_gt_run_free(run);
}
