/* reader.h: what the readers of API descriptions share. */
#pragma once

#include "api/api.h"
#include "api/refs.h"

typedef struct cv_openapi {
    cv_refs refs;
    yyjson_val *root;
    bool is_swagger;
    cv_table schemas; /* those that have been made, by the address of their value */
} cv_openapi;

/* tree.c */
bool cv_tree_decode(cv_decoder *d, const cv_node *root, cv_api *api, cv_err *err);

/* openapi.c: checks the references and lists the operations. */
cv_openapi *cv_openapi_new(cv_arena *arena);
bool cv_openapi_index(cv_api *api, cv_err *err);
/* The URL of the first server that holder lists, or NULL. */
const char *cv_openapi_server(cv_api *api, yyjson_val *holder);

/* operation.c */
bool cv_openapi_read(cv_api *api, cv_api_operation *operation, cv_err *err);

/* schema.c: value may be NULL. */
const cv_api_schema *cv_openapi_schema(cv_api *api, yyjson_val *value);

/* api.c */
/* A field with the style that is usual in its place. */
cv_api_field cv_api_field_new(const char *name, cv_api_place in);
/* The same for two fields only if they are one parameter or member. */
uint64_t cv_api_field_key(cv_api_place in, cv_str name);
/* The arena frees it. */
cv_table *cv_api_table_new(cv_arena *arena);
/* None, with room for that many. */
cv_api_fields cv_api_fields_new(cv_arena *arena, size_t most);
/* Adds a field in the place of any of its name. The caller has made room. */
void cv_api_fields_put(cv_api_fields *fields, cv_api_field field);
/* For the members of an object, once they are all there. */
void cv_api_fields_index(cv_arena *arena, cv_api_fields *fields);
/* Makes the path parameters of an operation those that its path names. */
void cv_api_match_path(cv_arena *arena, cv_api_operation *operation);
/* The index of a word in names, or CV_NOT_FOUND. */
size_t cv_api_word_index(const char *const *names, cv_str word);
