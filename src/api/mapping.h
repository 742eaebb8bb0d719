/* mapping.h: a request that is written as 'operation' and 'with'.
 *
 * Its owner, a stream or a store, is decoded in three steps: cv_mapping_expand, then as usual, then
 * cv_mapping_attach. So paging, auth and the origin rules see an ordinary request. */
#pragma once

#include "api/api.h"
#include "http/template.h"

typedef struct cv_mapping cv_mapping;

/* Where *owner names an operation, puts in its place a copy with that operation's method, server
 * and settings. Otherwise *out is NULL. pipeline is the pipeline's 'http'. */
bool cv_mapping_expand(cv_decoder *d, const cv_http_config *pipeline, const cv_node **owner,
                       cv_mapping **out, cv_err *err);

/* What the owner adds to each request by itself. */
typedef struct {
    const char *names[3]; /* of parameters or fields; any may be NULL */
    bool body;
} cv_supplied;

/* Checks that nothing required is missing, and has the template make the operation's requests.
 * mapping may be NULL. */
bool cv_mapping_attach(cv_decoder *d, cv_mapping *mapping, const cv_http_config *config,
                       cv_supplied supplied, cv_request_template *template, cv_err *err);

/* The parameter or field that a key of 'with' names, such as "id", "query.id" or "body.id"; NULL
 * for none. */
const cv_api_field *cv_mapping_field(const cv_api_operation *operation,
                                     const cv_api_content *content, const char *key);
