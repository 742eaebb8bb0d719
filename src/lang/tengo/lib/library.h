/* library.h: the builtins and the standard modules. */
#pragma once

#include "lang/regex.h"
#include "lang/tengo/runtime.h"

struct tg_library {
    cv_regex_cache regexes;
    cv_go_zones zones;
    uint64_t random;
};

/* NULL if there is none of that name. */
const cv_tengo_function *cv_tg_builtin(cv_str name);

extern const cv_tengo_module cv_tg_text_module, cv_tg_math_module, cv_tg_times_module,
    cv_tg_rand_module, cv_tg_fmt_module, cv_tg_json_module, cv_tg_base64_module, cv_tg_hex_module;
extern const char cv_tg_enum_source[];

/* What the modules share. */

typedef tg_value tg_native_fn(const cv_tengo_call *call);
/* The builtin format, and fmt.sprintf. */
tg_native_fn cv_tg_format;
/* For the text module. */
tg_native_fn cv_tg_re_match, cv_tg_re_find, cv_tg_re_replace, cv_tg_re_split, cv_tg_re_compile;

typedef struct {
    const char *name;
    int64_t value;
} tg_named_int;

/* The list ends with {0}. */
void cv_tg_put_ints(cv_tengo *vm, tg_value map, const tg_named_int *ints);
/* An immutable map of methods that share self. The list ends with {0}. */
tg_value cv_tg_methods(cv_tengo *vm, const cv_tengo_function *methods, tg_value self);
/* error("text"), for the functions that give their failure to the script. */
CV_PRINTF(2, 3) tg_value cv_tg_error_text(cv_tengo *vm, const char *format, ...);
/* An argument that must be a string or bytes. */
cv_str cv_tg_arg_bytes(const cv_tengo_call *call, size_t index);
/* As the builtin time. */
bool cv_tg_to_time(cv_tengo *vm, tg_value value, cv_go_time *out);

static inline tg_value tg_scratch_bytes(cv_tengo *vm) {
    return cv_tg_text_value(vm, CV_TENGO_BYTES, cv_buf_str(&vm->scratch));
}

static inline int64_t tg_optional_int(const cv_tengo_call *call, size_t index, int64_t otherwise) {
    return index < call->count ? cv_tengo_arg_int(call, index) : otherwise;
}
