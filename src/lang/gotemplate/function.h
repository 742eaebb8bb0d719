/* function.h: the functions and methods that templates call. Each theme is a file in functions/
 * with a table, which ends in a zero row. The executor checks arguments against the row. */
#pragma once

#include "lang/gotemplate/run.h"

typedef enum {
    ARG_END,
    ARG_ANY,
    ARG_MAYBE, /* any value, even one that CV_GT_MISSING_UNPRINTABLE would refuse */
    ARG_BOOL,
    ARG_INT,
    ARG_DURATION,
    ARG_FLOAT,
    ARG_STRING,
    ARG_LIST,
    ARG_MAP,
    ARG_TIME,
    ARG_VERSION,
    ARG_LOCATION,
} cv_gt_param;

typedef struct {
    cv_gt_run *run;
    const cv_gt_value *args; /* a method's receiver is args[-1] */
    size_t count;
    int variant;
    cv_buf *out; /* empty; for building the text that cv_gt_result keeps */
} cv_gt_call;

typedef struct {
    const char *name;
    cv_gt_value (*run)(const cv_gt_call *call);
    cv_gt_param params[4];
    cv_gt_param rest;    /* of any further arguments */
    int variant;         /* tells the rows that share a C function apart */
    const char *also;    /* a second name, such as its "must" form where that acts the same */
    bool short_circuits; /* no argument is evaluated after one whose truth equals variant */
} cv_gt_function;

/* The variant of a "must" form that reports what its plain form passes over. */
enum { CV_GT_MUST = 1 << 8 };

static inline cv_gt_value cv_gt_result(const cv_gt_call *call) {
    return cv_gt_string(cv_gt_keep(call->run, cv_buf_str(call->out)));
}

/* The String method of whatever has a `text`. */
cv_gt_value cv_gt_own_text(const cv_gt_call *call);

/* NULL if there is none. */
const cv_gt_function *cv_gt_find_function(cv_str name);
const cv_gt_function *cv_gt_find_method(cv_gt_value receiver, cv_str name);
/* Whether it is one of sprig's that is left out on purpose. */
bool cv_gt_is_refused(cv_str name);

extern const cv_gt_function cv_gt_builtin_functions[], cv_gt_printing_functions[],
    cv_gt_logic_functions[], cv_gt_string_functions[], cv_gt_word_functions[],
    cv_gt_math_functions[], cv_gt_decimal_functions[], cv_gt_list_functions[],
    cv_gt_dict_functions[], cv_gt_date_functions[], cv_gt_encoding_functions[],
    cv_gt_regex_functions[], cv_gt_random_functions[], cv_gt_system_functions[],
    cv_gt_url_functions[], cv_gt_semver_functions[];
extern const cv_gt_function cv_gt_time_methods[], cv_gt_duration_methods[], cv_gt_version_methods[];
