/* template § context */
#include "lang/handlebars/handlebars.h"
#include "fuzz.h"

static void fuzz(fuzz_case *c) {
    const cv_handlebars *template;
    if (!cv_handlebars_compile(&c->arena, &(cv_source){next_part(c)}, &template, &c->err))
        return;
    cv_binding item = {CV_STR("item"), next_json(c)};
    cv_render bound = {.bindings = &item, .binding_count = 1};
    cv_render rooted = {.root = item.value, .shortest_numbers = true};
    if (cv_handlebars_render_json(template, &bound, &c->out, &c->err))
        CHECK(is_json(cv_buf_str(&c->out)));
    cv_handlebars_render(template, &rooted, &c->out, &c->err);
    cv_handlebars_lone_value(template, &bound);
}
