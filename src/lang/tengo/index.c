/* Reaching into values: indexes, slices and for-in loops. */
#include "lang/go/strings.h"
#include "lang/tengo/runtime.h"

#include <inttypes.h>

static tg_value bad_index(cv_tengo *vm, tg_value index) {
    return cv_tengo_raise(vm, "invalid index type: %s", cv_tg_full_type_name(vm, index));
}

static tg_value not_indexable(cv_tengo *vm, tg_value subject) {
    return cv_tengo_raise(vm, "not indexable: %s", cv_tg_full_type_name(vm, subject));
}

static tg_value index_by_position(cv_tengo *vm, tg_value subject, int64_t at) {
    if (subject.kind == CV_TENGO_STRING)
        return cv_tg_rune_at(vm, subject.string, at);
    if ((uint64_t)at >= subject.object->len)
        return cv_tengo_undefined();
    return subject.kind == CV_TENGO_BYTES ? cv_tengo_int((unsigned char)subject.string->ptr[at])
                                          : subject.array->items[at];
}

tg_value cv_tg_index(cv_tengo *vm, tg_value subject, tg_value index) {
    if (cv_tengo_is_map(subject)) {
        if (index.kind == CV_TENGO_UNDEFINED)
            return bad_index(vm, index);
        const tg_entry *entry =
            cv_tg_map_find(vm, subject.map, cv_tengo_to_string(vm, index).string);
        return entry ? entry->value : cv_tengo_undefined();
    }
    if (tg_has_len(subject))
        return index.kind == CV_TENGO_INT ? index_by_position(vm, subject, index.integer)
                                          : bad_index(vm, index);
    if (subject.kind == CV_TENGO_ERROR)
        return cv_str_is(cv_tengo_str(index), "value")
                   ? subject.box->value
                   : cv_tengo_raise(vm, "invalid index on error");
    return subject.kind == CV_TENGO_UNDEFINED ? subject : not_indexable(vm, subject);
}

void cv_tg_set_index(cv_tengo *vm, tg_value subject, tg_value index, tg_value value) {
    int64_t at;
    if (subject.kind != CV_TENGO_MAP && subject.kind != CV_TENGO_ARRAY) {
        cv_tengo_raise(vm, "not index-assignable: %s", cv_tg_full_type_name(vm, subject));
        return;
    }
    tg_will_change(vm, subject.object);
    if (subject.kind == CV_TENGO_MAP && index.kind != CV_TENGO_UNDEFINED)
        cv_tg_map_put(vm, subject.map, cv_tengo_to_string(vm, index).string, value);
    else if (!tg_work(vm, tg_text_bytes(index)) || !cv_tengo_to_int(index, &at))
        bad_index(vm, index);
    else if ((uint64_t)at >= subject.object->len)
        cv_tengo_raise(vm, "index out of bounds");
    else
        subject.array->items[at] = value;
}

static int64_t bound(cv_tengo *vm, tg_value given, int64_t otherwise) {
    if (given.kind != CV_TENGO_INT && given.kind != CV_TENGO_UNDEFINED)
        cv_tengo_raise(vm, "invalid slice index type: %s", cv_tg_full_type_name(vm, given));
    return given.kind == CV_TENGO_INT ? given.integer : otherwise;
}

static size_t clamp(int64_t at, size_t len) {
    return at < 0 ? 0 : CV_MIN((size_t)at, len);
}

tg_value cv_tg_slice(cv_tengo *vm, tg_value subject, tg_value low, tg_value high) {
    int64_t from = bound(vm, low, 0);
    if (!tg_has_len(subject) || cv_tengo_is_map(subject))
        return not_indexable(vm, subject);
    size_t len = subject.object->len;
    int64_t to = bound(vm, high, (int64_t)len);
    if (from > to)
        return cv_tengo_raise(vm, "invalid slice index: %" PRId64 " > %" PRId64, from, to);
    tg_count_alloc(vm);
    size_t start = clamp(from, len), count = clamp(to, len) - start;
    if (cv_tengo_is_array(subject))
        return tg_window(vm, subject.array, start, count);
    return cv_tg_substring(vm, subject, (cv_str){subject.string->ptr + start, count});
}

bool cv_tg_is_iterable(tg_value value) {
    return tg_has_len(value) || value.kind == CV_TENGO_UNDEFINED;
}

static tg_value keys_of(cv_tengo *vm, const tg_map *map) {
    tg_value keys = cv_tengo_array(vm, map->head.len);
    for (size_t i = 0; i < map->used; i++)
        if (map->entries[i].key)
            cv_tengo_push(vm, keys, tg_value_of(CV_TENGO_STRING, map->entries[i].key));
    return keys;
}

/* A loop sees the items or keys that there were when it began, and their values as they are. */
void cv_tg_loop_start(cv_tengo *vm, tg_value *loop, tg_value subject) {
    if (!cv_tg_is_iterable(subject))
        cv_tengo_raise(vm, "not iterable: %s", cv_tg_full_type_name(vm, subject));
    tg_count_alloc(vm);
    if (cv_tengo_is_array(subject))
        subject = tg_window(vm, subject.array, 0, subject.object->len);
    else if (cv_tengo_is_map(subject))
        loop[TG_LOOP_KEYS] = keys_of(vm, subject.map);
    tg_set(&loop[TG_LOOP_SUBJECT], subject);
    tg_set(&loop[TG_LOOP_OFFSET], cv_tengo_int(0));
    tg_set(&loop[TG_LOOP_TURN], cv_tengo_int(0));
}

static bool next_entry(cv_tengo *vm, tg_value *loop, size_t turn) {
    const tg_map *map = loop[TG_LOOP_SUBJECT].map;
    tg_value key = cv_tengo_at(loop[TG_LOOP_KEYS], turn);
    if (key.kind == CV_TENGO_UNDEFINED)
        return false;
    bool in_place = turn < map->used && map->entries[turn].key == key.string;
    const tg_entry *entry = in_place ? &map->entries[turn] : cv_tg_map_find(vm, map, key.string);
    tg_set(&loop[TG_LOOP_KEY], key);
    tg_set(&loop[TG_LOOP_VALUE], entry ? tg_disowned(entry->value) : cv_tengo_undefined());
    return true;
}

bool cv_tg_loop_next(cv_tengo *vm, tg_value *loop) {
    tg_value subject = loop[TG_LOOP_SUBJECT];
    int64_t turn = loop[TG_LOOP_TURN].integer++;
    if (cv_tengo_is_map(subject))
        return next_entry(vm, loop, (size_t)turn);
    size_t offset = (size_t)loop[TG_LOOP_OFFSET].integer++;
    if (offset >= cv_tengo_len(subject))
        return false;
    tg_set(&loop[TG_LOOP_KEY], cv_tengo_int(turn));
    if (subject.kind != CV_TENGO_STRING) {
        tg_set(&loop[TG_LOOP_VALUE], tg_disowned(index_by_position(vm, subject, turn)));
        return true;
    }
    cv_str rest = cv_str_from(tg_text(subject.string), offset);
    tg_set(&loop[TG_LOOP_VALUE], tg_char(cv_go_next_rune(&rest)));
    loop[TG_LOOP_OFFSET].integer = (int64_t)(subject.object->len - rest.len);
    return true;
}
