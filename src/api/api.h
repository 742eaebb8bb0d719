/* api.h: an API as a tree of operations, read from culvert's own form or from OpenAPI.
 * Everything lives in the decoder's arena. */
#pragma once

#include "base/table.h"
#include "codec/json.h"
#include "config/field.h"

typedef enum {
    CV_API_ANY,
    CV_API_STRING,
    CV_API_INTEGER,
    CV_API_NUMBER,
    CV_API_BOOLEAN,
    CV_API_ARRAY,
    CV_API_OBJECT,
    CV_API_FILE,
} cv_api_type;

typedef enum { CV_API_PATH, CV_API_QUERY, CV_API_HEADER, CV_API_COOKIE, CV_API_BODY } cv_api_place;

typedef enum {
    CV_STYLE_PLAIN, /* none was stated: an object is JSON, and a form repeats a list's name */
    CV_STYLE_FORM,
    CV_STYLE_SIMPLE,
    CV_STYLE_LABEL,
    CV_STYLE_MATRIX,
    CV_STYLE_SPACES,
    CV_STYLE_PIPES,
    CV_STYLE_TABS,
    CV_STYLE_DEEP,
    CV_STYLE_JSON,
} cv_api_style;

/* In the order of preference, where an operation takes several. */
typedef enum {
    CV_MEDIA_JSON,
    CV_MEDIA_FORM,
    CV_MEDIA_MULTIPART,
    CV_MEDIA_XML,
    CV_MEDIA_TEXT,
    CV_MEDIA_BINARY,
} cv_api_media;

/* As files spell them, in the orders above. Each ends in NULL. */
extern const char *const cv_api_type_names[];
extern const char *const cv_api_place_names[];
extern const char *const cv_api_style_names[];
extern const char *const cv_api_media_names[];
extern const char *const cv_api_methods[];

typedef struct cv_api_schema cv_api_schema;

/* A parameter, or a member of an object. */
typedef struct {
    const char *name;
    const cv_api_schema *schema;
    cv_api_place in;
    cv_api_style style;
    bool required, explode, allow_reserved;
    const char *content_type; /* of a part, or NULL */
    const char *description;  /* of a parameter, or NULL */
} cv_api_field;

typedef struct {
    cv_api_field *at;
    size_t count;
    cv_table *places; /* by cv_api_field_key, where there are many; or NULL */
} cv_api_fields;

/* Schemas may form cycles. Zero is any value. */
struct cv_api_schema {
    cv_api_type type;
    bool nullable, is_base64;
    const cv_api_schema *items; /* NULL where they may be anything */
    cv_api_fields fields;
    yyjson_val *preset, *minimum, *maximum;
    struct {
        const char *name, *root_name, *prefix, *space;
        bool attribute, wrapped;
    } xml;
};

extern const cv_api_schema cv_api_anything;

typedef struct {
    const char *content_type;
    cv_api_media media;
    const cv_api_schema *schema;
    cv_api_fields fields; /* the schema's, each with its encoding */
} cv_api_content;

/* The forms that a body may take, the preferred one first. */
typedef struct {
    cv_api_content *at;
    size_t count;
} cv_api_contents;

typedef struct {
    const char *status; /* "201", "4XX" or "default" */
    cv_texts headers;
    cv_api_contents contents;
} cv_api_response;

typedef struct {
    const char *name; /* by default like "GET /pets/{id}" */
    const char *method;
    const char *path;    /* as written, with a {name} for each parameter */
    bool path_is_plain;  /* so that a '%', '?' or '#' in it is text */
    const char *summary; /* or NULL */
    bool deprecated, has_namesake;
    yyjson_val *path_item, *source; /* OpenAPI's */

    /* The rest is there after cv_api_read. */
    bool is_read;
    const char *server;  /* its own URL, which may be relative, or NULL */
    const cv_node *http; /* its own settings, or NULL */
    cv_api_fields parameters;
    cv_api_contents bodies;
    bool needs_body;
    cv_api_response *responses;
    size_t response_count;
} cv_api_operation;

typedef struct cv_api {
    cv_arena *arena;
    const char *title;
    const char *server; /* OpenAPI's URL, which may be relative, or NULL */
    cv_node *http;      /* the root's settings, as a pipeline writes them */
    bool is_redirected; /* the pipeline has a base_url, which comes before every server */
    cv_api_operation *operations;
    size_t operation_count;
    cv_table *places;           /* of the operations, by their names' hashes */
    struct cv_openapi *openapi; /* NULL for a native tree */
} cv_api;

/* node is the path of a file, or the description itself. */
bool cv_api_load(cv_decoder *d, const cv_node *node, cv_api **out, cv_err *err);
/* Where a pipeline has an 'api', loads it, and puts in the place of *pipeline a copy whose 'http'
 * lies over the API's own settings. Otherwise *out is NULL. */
bool cv_api_of_pipeline(cv_decoder *d, const cv_node **pipeline, cv_api **out, cv_err *err);
/* Fills in the rest of an operation, the first time. */
bool cv_api_read(cv_api *api, cv_api_operation *operation, cv_err *err);
/* Finds an operation by its name, or by its method and path, and reads it. */
bool cv_api_find(cv_api *api, const cv_source *name, cv_api_operation **out, cv_err *err);

/* The 'http' settings of over on top of those of under. Either may be NULL. */
cv_node *cv_api_layer_settings(cv_arena *arena, const cv_node *under, const cv_node *over);
/* NULL if there is none. A header's name has no case. */
cv_api_field *cv_api_field_named(cv_api_fields fields, cv_api_place in, cv_str name);
/* The most specific response that a status of 200 would have, or else the first success. */
const cv_api_response *cv_api_success(const cv_api_operation *operation);
cv_api_media cv_api_media_of(cv_str content_type);
/* What is sent for a required field that a mapping does not name; NULL if nothing can be. */
yyjson_val *cv_api_preset(const cv_api_field *field);
/* Adds text that will not be read as a variable. */
cv_node *cv_api_put_literal(cv_arena *arena, cv_node *parent, const char *key, const char *text);

/* Takes the text before the next {name} off *path, and that name. False at the end, where text is
 * all that was left. */
bool cv_api_next_placeholder(cv_str *path, cv_str *text, cv_str *name);

/* security.c: the 'http' settings that an OpenAPI operation's security asks for, with a
 * ${PREFIX_NAME} for each secret; NULL if there are none. */
cv_node *cv_api_security(cv_api *api, const cv_api_operation *operation, const char *prefix);
/* "AccountSid" or "account-sid" as "ACCOUNT_SID". */
const char *cv_api_variable_name(cv_arena *arena, const char *prefix, cv_str words);
