/* encode.h: values as the parameters and bodies of a request. Everything appends to out. */
#pragma once

#include "api/api.h"
#include "http/message.h"

/* Holds what cv_api_convert makes. Zero is empty. */
typedef struct {
    yyjson_val scalar;
    cv_json json;
} cv_converted;

static inline void cv_converted_drop(cv_converted *converted) {
    cv_json_drop(&converted->json);
}

/* A value as its schema's type, where it spells one: files and databases hold numbers, booleans and
 * JSON as text. Any other value is given back as it is. */
yyjson_val *cv_api_convert(const cv_api_schema *schema, yyjson_val *value, cv_converted *scratch);
/* Text as it is, and anything else as JSON. */
void cv_api_write_text(yyjson_val *value, cv_buf *out);

/* style.c: one parameter or form field. Pairs are parted from what out holds by '&' or "; ". */
void cv_api_write_styled(const cv_api_field *field, yyjson_val *value, cv_buf *out);

/* body.c */
void cv_api_write_json(const cv_api_schema *schema, yyjson_val *value, cv_buf *out);

typedef struct {
    const cv_api_field *field;
    yyjson_val *value;
} cv_api_member;

/* Each makes the body of request: from a whole value, or from members that are converted already.
 * Multipart adds to the parts that are there. */
bool cv_api_set_body(const cv_api_content *content, yyjson_val *value, cv_request *request,
                     cv_err *err);
bool cv_api_set_members(const cv_api_content *content, const cv_api_member *members, size_t count,
                        cv_request *request, cv_err *err);
/* The field that an object's key stands for; one of any type if it is not declared. */
cv_api_field cv_api_field_for(cv_api_fields fields, yyjson_val *key);

/* xml.c */
bool cv_api_write_xml(const cv_api_schema *schema, yyjson_val *value, cv_buf *out, cv_err *err);
