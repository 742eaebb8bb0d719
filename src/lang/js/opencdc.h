/* opencdc.h: a script that reads and makes OpenCDC records, with Conduit's globals: Record,
 * RawData, StructuredData, Request, Response and require. Raw data is an array of byte values. */
#pragma once

#include "lang/gotemplate/opencdc.h"
#include "lang/js/js.h"

enum { CV_RECORD_MEMBER_COUNT = 7 };

typedef struct {
    cv_js *js;
    cv_js_value function;
    cv_js_value bytes_prototype;
    JSAtom members[CV_RECORD_MEMBER_COUNT];
} cv_record_script;

/* Compiles the script, runs its top level and finds the function. *out must live in the arena. */
bool cv_record_script_load(cv_arena *arena, const cv_source *source, cv_js_options options,
                           const char *function, cv_record_script *out, cv_err *err);

/* An array whose toString() gives the bytes as text. */
JSValue cv_record_script_bytes(const cv_record_script *script, cv_str bytes);
/* Those bytes, or any other value as text; null is empty. It lasts until the run's next reset. */
bool cv_record_script_text(const cv_record_script *script, cv_gt_run *run, JSValueConst value,
                           cv_str *out, cv_err *err);
JSValue cv_record_to_script(const cv_record_script *script, cv_gt_run *run,
                            const cv_opencdc *record);
/* The script's metadata is added to out->metadata, and the other members are overwritten. */
bool cv_record_from_script(const cv_record_script *script, cv_gt_run *run, JSValueConst value,
                           cv_opencdc *out, cv_err *err);
