/* run.h: the state of rendering, and what the executor and the functions do with values.
 *
 * Failure is sticky: cv_gt_fail keeps the first error and gives <no value>, so code may go on with
 * harmless values. Every loop and every recursion must stop once run->failed is set. */
#pragma once

#include "base/clock.h"
#include "base/table.h"
#include "lang/go/fmt.h"
#include "lang/gotemplate/gotemplate.h"
#include "lang/regex.h"

/* Items never change, so lists may share them. The room around them belongs to one list only. */
typedef struct cv_gt_list {
    cv_gt_value *at;
    size_t count, capacity, room_before;
    bool is_nil; /* which Go writes in JSON as null */
} cv_gt_list;

typedef struct {
    cv_str key;
    cv_gt_value value;
} cv_gt_member;

typedef struct {
    const cv_gt_member *at;
    size_t count;
} cv_gt_members;

typedef struct cv_gt_map {
    cv_gt_member *at;
    size_t count, capacity;
    cv_gt_member *sorted; /* a copy, until the next change */
    bool is_nil;          /* it stands in for a missing argument */
} cv_gt_map;

typedef struct cv_gt_object {
    const cv_gt_struct_type *type;
    const void *self;
} cv_gt_object;

typedef struct {
    yyjson_val *json;
    cv_gt_value value;
} cv_gt_opened;

struct cv_gt_run {
    cv_gt_numbers numbers;
    cv_go_zones zones;
    cv_regex_cache patterns;
    cv_buf result, scratch;    /* for a function's text, and for one step of making it */
    CV_VEC(cv_gt_value) stack; /* variables and arguments */

    /* Until the next reset. */
    cv_arena arena;
    size_t memory, keys_scanned, long_strings;
    cv_buf growing[8];           /* the latest long strings, in the arena */
    CV_VEC(cv_gt_opened) opened; /* JSON containers that have become lists and maps */
    cv_table positions; /* in `opened` and in large maps; may be stale, so each is checked */

    /* For one render. */
    const cv_gt_options *options;
    size_t frame, depth, work;
    cv_nanos deadline;
    size_t at, failed_at; /* offsets in the source */
    bool failed;
    cv_err err;
};

CV_PRINTF(2, 3) cv_gt_value cv_gt_fail(cv_gt_run *run, const char *format, ...);
/* Starts the limits afresh. */
void cv_gt_begin(cv_gt_run *run, const cv_gt_options *options);

/* The limits. Each gives false once the run has failed, for whatever reason. */
bool cv_gt_check_time(cv_gt_run *run);
static inline bool cv_gt_work(cv_gt_run *run, size_t amount) {
    enum { BETWEEN_CLOCK_READINGS = 1 << 16 };
    run->work += amount;
    return run->work < BETWEEN_CLOCK_READINGS ? !run->failed : cv_gt_check_time(run);
}
/* After true, take one from run->depth on the way out. */
bool cv_gt_descend(cv_gt_run *run);
bool cv_gt_text_fits(cv_gt_run *run, size_t len);
/* Counts against the memory limit, but always allocates: check large amounts first. */
__attribute__((returns_nonnull)) void *cv_gt_alloc(cv_gt_run *run, size_t size);
bool cv_gt_memory_fits(cv_gt_run *run, uint64_t count, size_t size);

static inline bool cv_gt_is_nil(cv_gt_value value) {
    return value.kind <= CV_GT_NIL;
}

static inline bool cv_gt_is_number(cv_gt_value value) {
    return value.kind == CV_GT_INTEGER || value.kind == CV_GT_FLOAT;
}

cv_gt_value cv_gt_time(cv_gt_run *run, cv_go_time time);
const char *cv_gt_type_name(cv_gt_value value);
const char *cv_gt_kind_name(cv_gt_value value);
/* Of a string, list or map. */
size_t cv_gt_length(cv_gt_run *run, cv_gt_value value);
bool cv_gt_is_true(cv_gt_run *run, cv_gt_value value);
/* Both must be numbers. Exact; 2 if one is NaN. */
int cv_gt_compare_numbers(cv_gt_value a, cv_gt_value b);
bool cv_gt_deep_equal(cv_gt_run *run, cv_gt_value a, cv_gt_value b);
/* As sprig converts: what is no number is 0. */
int64_t cv_gt_to_int(cv_gt_value value);
double cv_gt_to_float(cv_gt_value value);

/* Makes room for that many more items. False past the memory limit. */
bool cv_gt_reserve(cv_gt_run *run, cv_gt_list *list, uint64_t extra);
cv_gt_list *cv_gt_items(cv_gt_run *run, cv_gt_value list);
/* A missing key gives CV_GT_NONE. */
cv_gt_value cv_gt_get(cv_gt_run *run, cv_gt_value value, cv_str key);
/* A short cut for cv_gt_get. NULL means that it has to be asked. */
yyjson_val *cv_gt_peek(cv_gt_run *run, yyjson_val *json, cv_str key);
void cv_gt_unset(cv_gt_run *run, cv_gt_value target, cv_str key);
/* In the order of their keys. Later changes to the map do not show. */
cv_gt_members cv_gt_sorted(cv_gt_run *run, cv_gt_value value);
size_t cv_gt_map_size(cv_gt_run *run, cv_gt_value map);

void cv_gt_format(cv_gt_run *run, const cv_go_directive *directive, cv_gt_value value, cv_buf *out);
/* As %v. */
void cv_gt_print(cv_gt_run *run, cv_gt_value value, cv_buf *out);
/* The same, as text that lasts. It uses run->scratch. */
cv_str cv_gt_text_of(cv_gt_run *run, cv_gt_value value);

void cv_gt_write_json(cv_gt_run *run, cv_gt_value value, bool escape_html, cv_buf *out);
