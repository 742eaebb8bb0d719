/* text.h: one text of a request, written in Handlebars or as {go: SOURCE, data: VIEW}. */
#pragma once

#include "config/form.h"
#include "lang/gotemplate/gotemplate.h"
#include "lang/handlebars/handlebars.h"

/* It lives in the decoder's arena. Zero is none. */
typedef struct {
    const cv_handlebars *handlebars; /* or else go */
    const struct cv_go_text *go;
    cv_str source; /* followed by a NUL */
} cv_template;

typedef struct {
    const char *name;
    cv_template text;
} cv_named_template;

typedef struct {
    cv_named_template *at;
    size_t count;
} cv_named_templates;

cv_decode_fn cv_as_template;        /* cv_template */
cv_decode_fn cv_as_named_templates; /* cv_named_templates; a list repeats its name */

/* A copy of a mapping with an entry for each element of a list, and none for null. */
const cv_node *cv_repeat_names(cv_arena *arena, const cv_node *map);

static inline bool cv_template_is_set(const cv_template *template) {
    return template->handlebars || template->go;
}

bool cv_template_is_constant(const cv_template *template);
/* What the source has before its first tag. */
cv_str cv_template_prefix(const cv_template *template);

/* Appends to out. A Go template sees the binding 'item', and takes go_options, which may be NULL,
 * in place of the context's escape. */
bool cv_template_render(const cv_template *template, const cv_render *context,
                        const cv_gt_options *go_options, cv_buf *out, cv_err *err);

/* The same for a name or a value, which a Go template may not print as <no value>. */
bool cv_template_render_whole(const cv_template *template, const cv_render *context, cv_buf *out,
                              cv_err *err);

/* Checks a file's path that the template gave. Where a record has a part in it, it must be inside
 * the folder that the template's prefix names, also once links are followed. */
bool cv_template_check_path(const cv_template *template, cv_str path, cv_err *err);

typedef bool cv_take_text_fn(void *taker, cv_str name, cv_str text, cv_err *err);

/* Calls take with each name and its text. Where a lone path gives null it is not called, and where
 * it gives an array it is called for each element. */
bool cv_templates_each(cv_named_templates list, const cv_render *context, cv_take_text_fn *take,
                       void *taker, cv_err *err);
