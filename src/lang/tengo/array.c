#include "lang/tengo/runtime.h"

/* Appending to an array this short copies it, so the two share no items. */
enum { SHORT_ARRAY = 32 };

/* An item that is itself a stack now has two holders. */
static void copy_items(tg_value *to, const tg_value *from, size_t count) {
    for (size_t i = 0; i < count; i++)
        tg_set(&to[i], tg_disowned(from[i]));
}

/* Moves the array to a store of its own. */
static bool rehouse(cv_tengo *vm, tg_array *array, size_t capacity) {
    size_t size = sizeof(tg_store) + capacity * sizeof(tg_value);
    if (capacity > SHORT_ARRAY && !cv_tg_afford_members(vm, capacity, size))
        return false;
    tg_store *store = tg_allocate(vm, TG_STORE, size, array->head.len);
    store->capacity = (uint32_t)capacity;
    store->tip = array->head.len;
    copy_items(store->items, array->items, array->head.len);
    array->head.shared = false;
    array->store = store;
    array->items = store->items;
    return true;
}

static void extend(cv_tengo *vm, tg_array *array, const tg_value *items, size_t count) {
    size_t len = array->head.len;
    if (count == 0 ||
        (!tg_can_grow(array, count) && !rehouse(vm, array, CV_MAX(len + count, 2 * len))))
        return;
    copy_items(array->items + len, items, count);
    array->head.len += (uint32_t)count;
    tg_move_tip_to_end(array);
}

cv_tengo_value cv_tengo_array(cv_tengo *vm, size_t expected) {
    tg_value array = tg_window(vm, &(tg_array){0}, 0, 0);
    if (expected)
        rehouse(vm, array.array, expected);
    return array;
}

void cv_tengo_push(cv_tengo *vm, cv_tengo_value array, cv_tengo_value item) {
    if (cv_tengo_is_array(array))
        extend(vm, array.array, &item, 1);
}

cv_tengo_value cv_tengo_at(cv_tengo_value array, size_t index) {
    bool present = cv_tengo_is_array(array) && index < array.object->len;
    return present ? tg_disowned(array.array->items[index]) : cv_tengo_undefined();
}

tg_value cv_tg_array_of(cv_tengo *vm, const tg_value *items, size_t count) {
    tg_value array = cv_tengo_array(vm, count);
    extend(vm, array.array, items, count);
    return array;
}

tg_value cv_tg_append(cv_tengo *vm, const tg_array *array, const tg_value *items, size_t count,
                      bool replaces) {
    tg_value longer = tg_window(vm, array, 0, array->head.len);
    if (!replaces && array->head.len < SHORT_ARRAY)
        rehouse(vm, longer.array, array->head.len + count);
    extend(vm, longer.array, items, count);
    return longer;
}

tg_value cv_tg_splice(cv_tengo *vm, tg_array *array, size_t start, size_t removed,
                      const tg_value *items, size_t count) {
    tg_will_change(vm, &array->head);
    if (!array->store && !rehouse(vm, array, count))
        return cv_tengo_undefined();
    const tg_value *rest = array->items + start + removed;
    size_t after = array->head.len - start - removed, len = start + count + after;
    tg_value gone = cv_tg_array_of(vm, array->items + start, removed);
    if (start == 0 && count == 0) {
        array->items += removed;
        array->head.len = (uint32_t)len;
        return gone;
    }
    array->head.len = (uint32_t)start;
    if (array->head.flag)
        tg_move_tip_to_end(array);
    bool in_place = tg_can_grow(array, count + after);
    if (count + after == 0 || (!in_place && !rehouse(vm, array, len + len / 4)))
        return gone;
    tg_work(vm, after * sizeof *rest);
    if (in_place)
        memmove(array->items + start + count, rest, after * sizeof *rest);
    else
        copy_items(array->items + start + count, rest, after);
    memcpy(array->items + start, items, count * sizeof *items);
    array->head.len = (uint32_t)len;
    tg_move_tip_to_end(array);
    return gone;
}
