/* binding.h: the inside of a mapping. */
#pragma once

#include "api/encode.h"
#include "api/mapping.h"

/* One key of 'with'. */
typedef struct {
    cv_api_field field;
    const cv_node *node;
    /* Its value is the first of these that it has. */
    yyjson_val *constant;
    const cv_handlebars *lone;
    const cv_shape *shape;
    /* Or it is read from disk: as parts, or as the whole body. */
    const cv_parts_template *parts;
    cv_template file;

    /* For the request in hand. */
    yyjson_val *value;
    cv_json rendered;
    cv_converted converted;
} cv_argument;

struct cv_mapping {
    cv_arena *arena;
    const cv_api_operation *operation;
    cv_pos pos;
    const char *server;            /* in place of http.base_url, or NULL */
    const char *prefix;            /* a relative server */
    const char *accept;            /* or NULL */
    const cv_api_content *content; /* NULL where no body is sent */
    cv_argument *arguments;
    size_t count;
    cv_argument *whole_body;
    cv_table *places; /* of the other arguments, by cv_api_field_key */

    cv_api_member *members;
    cv_buf text, url, query, cookies;
};

cv_request_filler cv_mapping_fill;

/* arguments.c */
/* Which of an operation's bodies is sent; NULL if it has none. content_type may be empty. */
const cv_api_content *cv_arguments_content(const cv_api_operation *operation, const cv_node *with,
                                           cv_str content_type);
/* with may be NULL. It leaves room for an argument for each other parameter and field. */
bool cv_arguments_compile(cv_decoder *d, cv_mapping *mapping, const cv_node *with, cv_err *err);
cv_argument *cv_arguments_add(cv_mapping *mapping, cv_api_field field);
/* NULL if there is none. */
const cv_argument *cv_arguments_find(const cv_mapping *mapping, cv_api_place in, cv_str name);
