/* helpers.h: helpers that turn values into a value, as in {{len item.tags}}. */
#pragma once

#include "codec/json.h"
#include "lang/go/zone.h"
#include "lang/handlebars/members.h"

/* Each place that calls a helper owns one of these, so what a helper makes lasts until it is next
 * called there. A helper answers in one of three ways: it appends to text, for a string; it sets
 * made, which may borrow text; or it points result at a value that exists, or at NULL. */
typedef struct {
    yyjson_val **args; /* NULL stands for a missing value */
    size_t count;
    cv_buf text;         /* empty at the start of each call */
    cv_go_zones zones;   /* kept from call to call */
    hb_members *members; /* of the rendering */
    yyjson_val made;
    yyjson_val *result;
} cv_helper_call;

/* A table ends with {0}. */
typedef struct {
    const char *name;
    size_t min_args, max_args; /* checked when a template is compiled */
    bool (*call)(cv_helper_call *call, cv_err *err);
} cv_helper;

#define CV_ANY_ARGS SIZE_MAX

extern const cv_helper cv_handlebars_helpers[]; /* those of handlebars-rust */
extern const cv_helper cv_handlebars_extras[];  /* culvert's own */

/* False for false, null, nothing, 0, "", [] and {}. */
bool cv_handlebars_is_true(yyjson_val *value);
/* Appends the text that {{value}} gives. */
void cv_handlebars_write(yyjson_val *value, bool shortest_numbers, cv_buf *out);
