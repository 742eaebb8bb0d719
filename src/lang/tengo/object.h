/* object.h: what values point to. Only the collector frees an object, and none ever moves. */
#pragma once

#include "lang/go/time.h"
#include "lang/tengo/tengo.h"

typedef cv_tengo_value tg_value;

/* What the collector must follow in an object. */
typedef enum { TG_LEAF, TG_STRING, TG_ARRAY, TG_STORE, TG_MAP, TG_BOX, TG_CLOSURE } tg_shape;

typedef struct tg_object {
    uint8_t shape;
    bool marked;
    bool flag;    /* its meaning is up to the shape */
    bool shared;  /* an array or map that later runs are given too, unless one is changed */
    uint32_t len; /* in bytes, items, entries or cells */
} tg_object;

/* No string, array or map is longer. */
#define TG_MAX_LEN ((size_t)INT32_MAX)

/* A string, bytes or a number's digits. flag says that it is known to be ASCII. */
typedef struct tg_string {
    tg_object head;
    uint32_t hash; /* 0 until it is needed */
    uint32_t room; /* unused bytes after the end, which the first + to come may take */
    char *ptr;
    tg_object *owner; /* of the bytes, where they do not follow this struct */
    tg_object *runes; /* an int32_t each; made when text that is not ASCII is indexed */
} tg_string;

/* The items of one or more arrays. head.len of them have ever been set. */
typedef struct {
    tg_object head;
    uint32_t capacity;
    uint32_t tip; /* no array reaches past this item */
    tg_value items[];
} tg_store;

/* A window on a store. Only one that ends at the tip may grow in place, which is why an append
 * never changes another array.
 *
 * That alone would make a stack copy itself at each push after a pop. So flag says that the array
 * is owned: one variable, field or item holds it, and nothing else uses its store. An owned array
 * takes the tip back as it shrinks. Only `x = append(x, ...)` and `x += y` make one, and only under
 * a name that the script uses for a stack; whatever then reads x in a way that could keep it,
 * disowns it. In a script with a stack at some a[i], every field and item counts as such a name. */
typedef struct tg_array {
    tg_object head;
    tg_value *items;
    tg_store *store; /* NULL if it has never had an item */
} tg_array;

typedef struct {
    tg_string *key; /* NULL once deleted; its hash is set */
    tg_value value;
} tg_entry;

/* Entries in insertion order. Past TG_SMALL_MAP of them, a hash index follows the entries. */
typedef struct tg_map {
    tg_object head;
    uint32_t used, capacity;
    tg_entry *entries;
    tg_object *owner; /* of the entries, where they do not follow this struct */
} tg_map;

enum { TG_SMALL_MAP = 8 };

/* An error, a cell or a method. */
typedef struct tg_box {
    tg_object head;
    tg_value value;
    const cv_tengo_function *method;
} tg_box;

typedef struct tg_time {
    tg_object head;
    cv_go_time at;
} tg_time;

typedef struct tg_closure {
    tg_object head;
    const struct tg_function *function;
    tg_box *cells[];
} tg_closure;

static inline tg_value tg_value_of(cv_tengo_kind kind, void *object) {
    return (tg_value){.object = object, .kind = kind};
}

static inline tg_value tg_char(int64_t rune) {
    return (tg_value){.integer = (int32_t)rune, .kind = CV_TENGO_CHAR};
}

static inline tg_value tg_whole(int64_t integer) {
    return (tg_value){.integer = integer, .kind = CV_TENGO_WHOLE};
}

static inline tg_value tg_native(const cv_tengo_function *function) {
    return (tg_value){.native = function, .kind = CV_TENGO_NATIVE};
}

/* Member by member: one wide load would stall on the two narrow stores that made the value. */
static inline void tg_set(tg_value *to, tg_value from) {
    to->integer = from.integer;
    to->kind = from.kind;
}

static inline cv_str tg_text(const tg_string *string) {
    return (cv_str){string->ptr, string->head.len};
}

static inline bool tg_is_float(tg_value value) {
    return value.kind == CV_TENGO_FLOAT || value.kind == CV_TENGO_WHOLE ||
           value.kind == CV_TENGO_DIGITS;
}

static inline bool tg_has_len(tg_value value) {
    return value.kind >= CV_TENGO_STRING && value.kind <= CV_TENGO_IMMUTABLE_MAP;
}

/* The text that must be read to use a string, bytes or a number that keeps its digits. */
static inline size_t tg_text_bytes(tg_value value) {
    return value.kind >= CV_TENGO_DIGITS && value.kind <= CV_TENGO_BYTES ? value.object->len : 0;
}

/* Of a JSON number. */
static inline bool tg_is_integer_text(cv_str digits) {
    for (size_t i = 0; i < digits.len; i++)
        if (digits.ptr[i] == '.' || (digits.ptr[i] | ' ') == 'e')
            return false;
    return true;
}

static inline tg_value tg_disowned(tg_value value) {
    if (value.kind == CV_TENGO_ARRAY)
        value.object->flag = false;
    return value;
}
