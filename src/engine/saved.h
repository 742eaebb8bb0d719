/* saved.h: shorthand for the JSON of state and dead letters, and for keeping secrets out of it. */
#pragma once

#include "base/secrets.h"
#include "codec/json.h"

static inline yyjson_val *cv_saved(yyjson_val *object, const char *key) {
    return cv_json_get(object, cv_str_of(key));
}

/* 0 for anything but a whole number. */
static inline int64_t cv_saved_int(yyjson_val *value) {
    int64_t number = 0;
    cv_str_to_int(cv_json_str(value), &number);
    return number;
}

/* Starts a member, or with no key an element. Returns out. */
static inline cv_buf *cv_save_key(cv_buf *out, const char *key) {
    if (key)
        cv_json_write_key(out, cv_str_of(key));
    else
        cv_json_write_comma(out);
    return out;
}

static inline void cv_save_int(cv_buf *out, const char *key, int64_t number) {
    cv_buf_add_int(cv_save_key(out, key), number);
}

static inline void cv_save_text(cv_buf *out, const char *key, cv_str text) {
    cv_json_write_string(cv_save_key(out, key), text);
}

/* Copies JSON text, with a reference in the place of each secret in its strings. */
void cv_json_hide(const cv_secrets *secrets, cv_str json, cv_buf *out);
/* Writes a value with the secrets put back. False if one of them is not known. */
bool cv_json_reveal(const cv_secrets *secrets, yyjson_val *value, cv_buf *out);
