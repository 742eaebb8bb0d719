/* template.h: a 'request' as a pipeline writes it, and how a record fills it in.
 * What a record holds stays text: it cannot add a path segment, a parameter or a header. */
#pragma once

#include "http/config.h"
#include "lang/handlebars/shape.h"

typedef struct {
    const char *name;
    const cv_handlebars *value;
} cv_named_template;

typedef struct {
    cv_named_template *at;
    size_t count;
} cv_named_templates;

typedef struct {
    const char *method;
    const cv_handlebars *url;
    cv_named_templates query, headers, form;
    const cv_shape *json;
    const cv_handlebars *body;
    bool idempotent;
    const char *route;

    const cv_node *node;
    const char *url_text; /* the template's source */
    /* The start of the URL, where that fixes its origin; else NULL. */
    const char *named_url;
} cv_request_template;

extern const cv_field cv_request_fields[];
cv_decode_fn cv_as_request; /* cv_request_template *, from a mapping or a lone URL */

/* Checks that the URL can be whole, given the settings that it will be used with. */
bool cv_request_check(const cv_request_template *template, const cv_http_config *config,
                      cv_err *err);
/* Overwrites *out, reusing its buffers. */
bool cv_request_render(const cv_request_template *template, const cv_http_config *config,
                       const cv_render *context, cv_request *out, cv_err *err);
