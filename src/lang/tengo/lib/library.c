#include "lang/tengo/lib/library.h"

void cv_tg_put_ints(cv_tengo *vm, tg_value map, const tg_named_int *ints) {
    for (; ints->name; ints++)
        cv_tengo_put(vm, map, cv_str_of(ints->name), cv_tengo_int(ints->value));
}

tg_value cv_tg_methods(cv_tengo *vm, const cv_tengo_function *methods, tg_value self) {
    tg_value map = cv_tengo_map(vm, TG_SMALL_MAP);
    for (; methods->name; methods++) {
        tg_value method = cv_tg_box(vm, CV_TENGO_METHOD, self);
        method.box->method = methods;
        cv_tengo_put(vm, map, cv_str_of(methods->name), method);
    }
    return tg_value_of(CV_TENGO_IMMUTABLE_MAP, map.map);
}

tg_value cv_tg_error_text(cv_tengo *vm, const char *format, ...) {
    CV_AUTO(cv_buf) text = {0};
    va_list args;
    va_start(args, format);
    cv_buf_vprintf(&text, format, args);
    va_end(args);
    return cv_tengo_error(vm, cv_tengo_string(vm, cv_buf_str(&text)));
}

cv_str cv_tg_arg_bytes(const cv_tengo_call *call, size_t index) {
    tg_value value = call->args[index];
    if (value.kind != CV_TENGO_STRING && value.kind != CV_TENGO_BYTES)
        cv_tengo_bad_argument(call, index, "bytes/string");
    tg_work(call->vm, cv_tengo_len(value));
    return cv_tengo_str(value);
}
