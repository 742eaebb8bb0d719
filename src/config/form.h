/* form.h: what a decoder takes, for the JSON Schema and the reference of keys.
 *
 * A row of a table names only its decoder, and CV_TAKES beside the decoder describes it. Forms
 * point to the tables that do the decoding, so a new key or kind needs nothing here; and 'culvert
 * schema' fails on a row whose decoder has no form. */
#pragma once

#include "config/field.h"

/* Each member that is set is one more way to write the value. With none, it may be anything. */
typedef struct cv_form cv_form;
struct cv_form {
    const char *name; /* of its section; a mapping with none is named for its key */
    const char *doc;
    cv_decode_fn *like; /* in place of all the rest: that decoder's form */

    const char *scalar;       /* one value, in words: "a duration" */
    const char *pattern;      /* that it matches as text; without one, any will do */
    const char *json_type;    /* with a pattern: what it may be besides text */
    bool only_zero;           /* the one number that it may be */
    const char *const *words; /* in place of scalar: one of these, ending in NULL */

    const cv_form *list_of;
    const cv_form *map_of; /* a mapping whose keys the user chooses */
    const char *key_pattern;

    const cv_field *fields;
    bool fields_in_detail; /* they are the row's detail */
    bool has_short_form;   /* anything but a mapping is the value of the first field */

    /* A mapping of one of several kinds. False past the last; one with no name is passed over. */
    bool (*kind)(size_t index, cv_form *out);
    enum { CV_BY_TYPE, CV_BY_ONLY_KEY, CV_BY_ITS_KEYS } chosen;
    const cv_field *shared_fields; /* that every kind has too */

    const cv_form *also;
};

typedef struct {
    cv_decode_fn *decode;
    cv_form form;
} cv_described;

/* The linker gathers these in one array, so no list of decoders has to be kept. */
#define CV_TAKES(decoder, ...)                                                                     \
    static const cv_described decoder##_form = {decoder, {__VA_ARGS__}};                           \
    static const cv_described *const decoder##_entry __attribute__((used, section("cv_forms"))) =  \
        &decoder##_form

/* Defines a decoder like cv_as_node, for a key that is decoded later, and what that takes.
 * "static" can stand before it. */
#define CV_TAKES_LATER(decoder, ...)                                                               \
    bool decoder(cv_decoder *d, const cv_node *node, const cv_field *field, void *out,             \
                 cv_err *err) {                                                                    \
        return cv_as_node(d, node, field, out, err);                                               \
    }                                                                                              \
    CV_TAKES(decoder, __VA_ARGS__)

#define CV_FORM(...) (&(const cv_form){__VA_ARGS__})
#define CV_LIKE(decoder) CV_FORM(.like = (decoder))
#define CV_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
