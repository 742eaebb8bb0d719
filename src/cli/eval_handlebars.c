/* culvert eval handlebars: renders a template over the JSON on standard input. */
#include "cli/cli.h"
#include "lang/handlebars/handlebars.h"

cv_eval_fn cv_eval_handlebars;

cv_exit cv_eval_handlebars(const cv_source *source, const cv_log *log, cv_buf *out, cv_err *err) {
    CV_AUTO(cv_arena) arena = {0};
    CV_AUTO(cv_json) input = {0};
    const cv_handlebars *template;
    if (!cv_handlebars_compile(&arena, source, &template, err) || !cv_eval_read_input(&input, err))
        return CV_EXIT_USAGE;
    cv_render render = {.root = input.root, .shortest_numbers = true};
    if (!cv_handlebars_render(template, &render, out, err)) {
        out->len = 0;
        return CV_EXIT_FAILED;
    }
    cv_buf_addc(out, '\n');
    return CV_EXIT_OK;
}
