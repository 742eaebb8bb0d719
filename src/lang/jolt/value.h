/* value.h: the document while a chain works on it.
 *
 * A value is a yyjson_val that is borrowed from the input or the spec, or one that lives in the
 * run. Only a container that has to change is copied, one level of it, into a box; what nothing
 * touches is written out straight from the input. A box has one parent, so an edit shows in one
 * place. NULL is "no value", and is never left in a box.
 *
 * Nothing here returns an error. A function that meets a limit marks the run as failed and gives
 * something harmless, and loops stop when they see the mark. */
#pragma once

#include "lang/jolt/jolt.h"
#include "lang/regex.h"

typedef struct {
    cv_str key; /* unused in a list */
    yyjson_val *value;
} jolt_entry;

typedef struct {
    yyjson_val head; /* tagged as an object or an array, and as JOLT_BOXED */
    jolt_entry *at;
    size_t count, capacity;
    struct jolt_index *index; /* of a wide object's keys */
} jolt_box;

/* yyjson gives containers and raw numbers no subtype, so that bit of their tag is free. */
enum { JOLT_BOXED = 1 << YYJSON_TYPE_BIT, JOLT_TYPED_LONG = 1 << YYJSON_TYPE_BIT };

/* One record's way through a chain. */
typedef struct {
    cv_jolt_flavor flavor;
    cv_arena arena;
    cv_buf text; /* scratch */
    cv_regex_cache patterns;
    yyjson_val *context;
    jolt_box *views; /* by the address of what they show */
    size_t bytes, padding;
    cv_err *err;
    bool failed;
} jolt_run;

/* Keeps the first error. */
CV_PRINTF(3, 4) void cv_jolt_fail(jolt_run *run, cv_pos pos, const char *format, ...);
/* False, and fails the run, past CV_JSON_MAX_DEPTH. */
bool cv_jolt_may_descend(jolt_run *run, unsigned depth);
void *cv_jolt_alloc(jolt_run *run, size_t size);
cv_str cv_jolt_keep(jolt_run *run, cv_str text);
/* A scalar in the run. Its text stays borrowed. */
yyjson_val *cv_jolt_scalar(jolt_run *run, yyjson_val scalar);
yyjson_val *cv_jolt_null(void);

static inline bool jolt_is_null(yyjson_val *value) {
    return !value || unsafe_yyjson_is_null(value);
}

/* NULL for what is not a box. */
static inline jolt_box *jolt_as_box(yyjson_val *value) {
    return yyjson_is_ctn(value) && value->tag & JOLT_BOXED ? (jolt_box *)value : NULL;
}

/* Keys of one length mostly differ in their last byte, which saves calling memcmp. */
static inline bool jolt_same_key(cv_str a, cv_str b) {
    return a.len == b.len && (a.len == 0 || (a.ptr[a.len - 1] == b.ptr[a.len - 1] &&
                                             (a.ptr == b.ptr || memcmp(a.ptr, b.ptr, a.len) == 0)));
}

static inline size_t jolt_size(yyjson_val *container) {
    jolt_box *box = jolt_as_box(container);
    return box ? box->count : unsafe_yyjson_get_len(container);
}

/* Reads any container, in order. */
typedef struct {
    yyjson_val *container, *next;
    size_t taken;
    jolt_entry entry;
} jolt_cursor;

static inline jolt_cursor jolt_start(yyjson_val *container) {
    return (jolt_cursor){container, container + 1};
}

static inline bool jolt_next(jolt_cursor *cursor) {
    if (cursor->taken >= jolt_size(cursor->container))
        return false;
    jolt_box *box = jolt_as_box(cursor->container);
    if (box) {
        cursor->entry = box->at[cursor->taken];
    } else {
        if (unsafe_yyjson_is_obj(cursor->container))
            cursor->entry.key = cv_json_str(cursor->next++);
        cursor->entry.value = cursor->next;
        cursor->next = unsafe_yyjson_get_next(cursor->next);
    }
    cursor->taken++;
    return true;
}

/* type is YYJSON_TYPE_OBJ or YYJSON_TYPE_ARR. */
jolt_box *cv_jolt_new(jolt_run *run, yyjson_type type, size_t capacity);
/* Makes the container in *slot a box, so that it can be changed. */
jolt_box *cv_jolt_open(jolt_run *run, yyjson_val **slot);
/* A container as a box that is only read. */
jolt_box *cv_jolt_view(jolt_run *run, yyjson_val *container);
/* What to store when value may have a parent already. */
yyjson_val *cv_jolt_copy(jolt_run *run, yyjson_val *value);

/* These take any value, and give NULL where it has no such key or index. */
yyjson_val *cv_jolt_get(jolt_run *run, yyjson_val *object, cv_str key);
yyjson_val *cv_jolt_element(jolt_run *run, yyjson_val *list, size_t index);

/* A slot is valid until its box next grows. This one is NULL for a missing key. */
yyjson_val **cv_jolt_find(jolt_run *run, jolt_box *object, cv_str key);
/* Borrows key, which the box must not have yet. */
yyjson_val **cv_jolt_add(jolt_run *run, jolt_box *box, cv_str key, yyjson_val *value);
/* Adds a missing key, as null. */
yyjson_val **cv_jolt_slot(jolt_run *run, jolt_box *object, cv_str key);
/* Adds nulls until the list has that many elements. */
bool cv_jolt_pad(jolt_run *run, jolt_box *list, size_t count);
/* A list that holds value. */
jolt_box *cv_jolt_wrap(jolt_run *run, yyjson_val *value);
/* Takes out the entries whose value was set to NULL. */
void cv_jolt_compact(jolt_box *box);

/* Appends compact JSON. */
void cv_jolt_write(jolt_run *run, yyjson_val *value, cv_buf *out);
/* What Java's toString() gives: 1.50 is 1.5, a list is [a, b] and an object is {k=v}. */
void cv_jolt_describe(jolt_run *run, yyjson_val *value, cv_buf *out);
cv_str cv_jolt_text_of(jolt_run *run, yyjson_val *value);
cv_str cv_jolt_digits(jolt_run *run, int64_t number);
/* As Java does: 3.0, 1.2E7, 1.0E-4. */
void cv_jolt_write_double(double number, cv_buf *out);
/* Whether a JSON number has neither a fraction nor an exponent. */
bool cv_jolt_is_whole(cv_str number);
/* Orders by UTF-16 unit, as Java does. */
int cv_jolt_compare_text(cv_str a, cv_str b);
