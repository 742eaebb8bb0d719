/* template.h: a 'request' as a pipeline writes it, and how a record fills it in.
 * What a record holds stays text: it cannot add a path segment, a parameter or a header. */
#pragma once

#include "http/config.h"
#include "http/text.h"
#include "lang/handlebars/shape.h"

typedef struct cv_parts_template cv_parts_template;

/* Makes a request's URL, and may add headers and a body. */
typedef bool cv_request_filler(void *filler, const cv_http_config *config, const cv_render *context,
                               cv_request *out, cv_err *err);

typedef struct {
    const char *method;
    cv_template url;
    cv_named_templates query, headers, form;
    const cv_shape *json;
    const cv_parts_template *multipart;
    cv_template body, file;
    bool idempotent, sort_query;
    const char *route;

    const cv_node *node;
    bool has_body;        /* of any kind, even an empty one */
    bool untyped;         /* it says 'Content-Type: null' */
    const char *url_text; /* the template's source */
    /* The start of the URL, where that fixes its origin; else NULL. */
    const char *named_url;

    /* For an API's operation: what stands in for url, and its headers that depend on the record. */
    cv_request_filler *fill;
    void *filler;
    cv_texts varying_headers;
} cv_request_template;

extern const cv_field cv_request_fields[];
cv_decode_fn cv_as_request; /* cv_request_template *, from a mapping or a lone URL */

/* Checks that the URL can be whole, given the settings that it will be used with. */
bool cv_request_check(const cv_request_template *template, const cv_http_config *config,
                      cv_err *err);
/* Overwrites *out, reusing its buffers. */
bool cv_request_render(const cv_request_template *template, const cv_http_config *config,
                       const cv_render *context, cv_request *out, cv_err *err);

/* The pieces of the two above. The rendering ones append to out. */
cv_decode_fn cv_as_headers;    /* cv_named_templates */
cv_decode_fn cv_as_body_shape; /* const cv_shape * */
cv_decode_fn cv_as_parts;      /* const cv_parts_template * */
bool cv_request_render_url(const cv_template *template, const char *base_url,
                           const cv_render *context, cv_buf *out, cv_err *err);
bool cv_request_render_headers(cv_named_templates headers, const cv_render *context, cv_buf *out,
                               cv_err *err);
bool cv_parts_render(const cv_parts_template *template, const cv_render *context, cv_request *out,
                     cv_err *err);
