/* state.h: a running script, for the files of this folder. */
#pragma once

#include "lang/js/js.h"

/* What stack traces call the user's script, and the code that comes with culvert. */
#define SCRIPT_NAME "<script>"
#define PRELUDE_NAME "<prelude>"

/* A number that went into the script, and how it was written. */
typedef struct {
    uint64_t bits;
    JSAtom key;
    uint32_t uses;
    size_t start, len; /* in spelled */
} js_spelling;

struct cv_js {
    cv_source source;
    cv_js_options options;
    JSRuntime *runtime;
    JSContext *context;
    JSValue program, big_int; /* the compiled top level until it runs; the function BigInt */
    JSAtom length, to_json;
    JSClassID plain_class;

    cv_nanos deadline;
    bool out_of_time, out_of_memory;

    uint32_t generation; /* counts cv_js_begin */
    CV_VEC(js_spelling) spellings;
    cv_buf spelled;
    bool spellings_sorted;
};

/* Starts the clock, and measures the stack from here. */
void cv_js_enter(cv_js *js);
/* Adds console, logger, URL and the rest. False leaves an exception. */
bool cv_js_add_globals(cv_js *js);
/* The object of C functions that those globals are built on. */
JSValue cv_js_host(cv_js *js);
/* Compiles a user's source. The flags are JS_Eval's. */
JSValue cv_js_evaluate(cv_js *js, cv_buf *source, const char *name, int flags);

JSValue cv_js_from_number(cv_js *js, cv_str text, JSAtom key);
/* key names the member that holds it; JS_ATOM_NULL for any other place. */
void cv_js_write_float(cv_js *js, double number, JSAtom key, cv_buf *out);
/* Appends String(value). False leaves an exception. */
bool cv_js_add_text(JSContext *context, JSValueConst value, cv_buf *out);
/* The same for the bytes that an array, typed or plain, holds. */
bool cv_js_add_bytes(cv_js *js, JSValueConst array, cv_buf *out);
