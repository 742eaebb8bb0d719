/* Lists and maps. One that comes from JSON is "opened", a level at a time and at most once, when a
 * template walks or changes it. Every value that points at that JSON then sees the same map. */
#include "lang/go/strings.h"
#include "lang/gotemplate/run.h"

enum {
    SMALL_MAP = 16,           /* up to here a scan beats a hash */
    MOST_KEYS_SCANNED = 8192, /* in JSON objects, before it pays to open and index them */
    SCANS_WORTH_AN_INDEX = 32 /* of one wide object */
};

/* Returns a copy of the items with room for that many more, or NULL past the memory limit. */
static void *grown(cv_gt_run *run, const void *items, size_t count, uint64_t extra,
                   size_t *capacity, size_t size) {
    uint64_t wanted = CV_MAX(count + CV_MAX(count, extra), 4);
    if (!cv_gt_memory_fits(run, wanted, size))
        return NULL;
    void *copy = cv_gt_alloc(run, wanted * size);
    *capacity = wanted;
    return count ? memcpy(copy, items, count * size) : copy;
}

bool cv_gt_reserve(cv_gt_run *run, cv_gt_list *list, uint64_t extra) {
    if (extra <= list->capacity - list->count)
        return true;
    cv_gt_value *items = grown(run, list->at, list->count, extra, &list->capacity, sizeof *items);
    if (items) {
        list->at = items;
        list->room_before = 0;
    }
    return items;
}

cv_gt_value cv_gt_new_list(cv_gt_run *run, cv_gt_type type) {
    return (cv_gt_value){CV_GT_LIST, type, .list = cv_gt_alloc(run, sizeof(cv_gt_list))};
}

void cv_gt_push(cv_gt_run *run, cv_gt_value target, cv_gt_value item) {
    cv_gt_list *list = target.list;
    if (cv_gt_reserve(run, list, 1))
        list->at[list->count++] = item.kind == CV_GT_NONE ? cv_gt_nil() : item;
}

cv_gt_value cv_gt_new_map(cv_gt_run *run, cv_gt_type type) {
    return (cv_gt_value){CV_GT_MAP, type, .map = cv_gt_alloc(run, sizeof(cv_gt_map))};
}

static bool reserve_members(cv_gt_run *run, cv_gt_map *map, size_t extra) {
    if (extra <= map->capacity - map->count)
        return true;
    cv_gt_member *members = grown(run, map->at, map->count, extra, &map->capacity, sizeof *members);
    if (members)
        map->at = members;
    return members;
}

static uint64_t hash_of_json(yyjson_val *json) {
    return cv_hash(CV_STR(""), (uintptr_t)json);
}

static const cv_gt_value *find_opened(const cv_gt_run *run, yyjson_val *json) {
    uint64_t *at = run->opened.count ? cv_table_find(&run->positions, hash_of_json(json)) : NULL;
    bool current = at && *at < run->opened.count && run->opened.at[*at].json == json;
    return current ? &run->opened.at[*at].value : NULL;
}

static cv_gt_value open_array(cv_gt_run *run, yyjson_val *json) {
    cv_gt_value list = cv_gt_new_list(run, CV_GT_PLAIN);
    if (!cv_gt_reserve(run, list.list, yyjson_arr_size(json)))
        return list;
    yyjson_arr_iter items = yyjson_arr_iter_with(json);
    for (yyjson_val *item; (item = yyjson_arr_iter_next(&items));)
        cv_gt_push(run, list, cv_gt_json(run, item));
    return list;
}

static cv_gt_value open_object(cv_gt_run *run, yyjson_val *json) {
    cv_gt_value map = cv_gt_new_map(run, CV_GT_PLAIN);
    reserve_members(run, map.map, yyjson_obj_size(json));
    yyjson_obj_iter keys = yyjson_obj_iter_with(json);
    for (yyjson_val *key; !run->failed && (key = yyjson_obj_iter_next(&keys));)
        cv_gt_set(run, map, cv_json_str(key), cv_gt_json(run, yyjson_obj_iter_get_val(key)));
    return map;
}

static cv_gt_value opened(cv_gt_run *run, cv_gt_value value) {
    if (!value.is_json)
        return value;
    const cv_gt_value *known = find_opened(run, value.json);
    if (known)
        return *known;
    cv_gt_value made = (value.kind == CV_GT_LIST ? open_array : open_object)(run, value.json);
    if (!run->failed) {
        cv_table_put(&run->positions, hash_of_json(value.json), run->opened.count);
        CV_PUSH(run->opened, (cv_gt_opened){value.json, made});
    }
    return made;
}

cv_gt_list *cv_gt_items(cv_gt_run *run, cv_gt_value list) {
    return opened(run, list).list;
}

static uint64_t hash_of_key(const cv_gt_map *map, cv_str key) {
    return cv_hash(key, (uintptr_t)map);
}

static void index_member(cv_gt_run *run, const cv_gt_map *map, size_t at) {
    cv_table_put(&run->positions, hash_of_key(map, map->at[at].key), at);
}

static cv_gt_member *find_member(const cv_gt_run *run, const cv_gt_map *map, cv_str key) {
    if (map->count > SMALL_MAP) {
        uint64_t *at = cv_table_find(&run->positions, hash_of_key(map, key));
        return at && *at < map->count && cv_str_eq(map->at[*at].key, key) ? &map->at[*at] : NULL;
    }
    for (size_t i = 0; i < map->count; i++)
        if (cv_str_eq(map->at[i].key, key))
            return &map->at[i];
    return NULL;
}

/* Of a repeated key the last counts, as in Go. */
static yyjson_val *scan_object(yyjson_val *object, cv_str wanted) {
    yyjson_val *found = NULL, *key = unsafe_yyjson_get_first(object);
    for (size_t left = unsafe_yyjson_get_len(object); left; left--) {
        if (unsafe_yyjson_get_len(key) == wanted.len &&
            (!wanted.len || key->uni.str[0] == wanted.ptr[0]) &&
            cv_str_eq(cv_json_str(key), wanted))
            found = key + 1;
        /* As a branch, the next key's address does not have to wait for this value. */
        if (__builtin_expect_with_probability(unsafe_yyjson_is_ctn(key + 1), false, 0.999))
            key = unsafe_yyjson_get_next(key + 1);
        else
            key += 2;
    }
    return found;
}

static bool can_scan(cv_gt_run *run, yyjson_val *object) {
    size_t size = unsafe_yyjson_get_len(object);
    return !(run->opened.count && find_opened(run, object)) &&
           (size <= SMALL_MAP ||
            (run->keys_scanned += size) <= CV_MAX(MOST_KEYS_SCANNED, SCANS_WORTH_AN_INDEX * size));
}

yyjson_val *cv_gt_peek(cv_gt_run *run, yyjson_val *json, cv_str key) {
    return yyjson_is_obj(json) && can_scan(run, json) ? scan_object(json, key) : NULL;
}

cv_gt_value cv_gt_get(cv_gt_run *run, cv_gt_value value, cv_str key) {
    const cv_gt_value missing = {CV_GT_NONE, .text = key};
    if (value.is_json && value.type != CV_GT_CASELESS_MAP && can_scan(run, value.json)) {
        yyjson_val *found = scan_object(value.json, key);
        return found ? cv_gt_json(run, found) : missing;
    }
    const cv_gt_map *map = opened(run, value).map;
    const cv_gt_member *member = find_member(run, map, key);
    for (size_t i = 0; !member && value.type == CV_GT_CASELESS_MAP && i < map->count; i++)
        if (cv_go_equal_fold(map->at[i].key, key))
            member = &map->at[i];
    return member ? member->value : missing;
}

void cv_gt_set(cv_gt_run *run, cv_gt_value target, cv_str key, cv_gt_value value) {
    cv_gt_map *map = opened(run, target).map;
    cv_gt_member member = {key, value.kind == CV_GT_NONE ? cv_gt_nil() : value};
    cv_gt_member *known = find_member(run, map, key);
    map->sorted = NULL;
    if (known) {
        *known = member;
        return;
    }
    if (!reserve_members(run, map, 1))
        return;
    map->at[map->count++] = member;
    if (map->count > SMALL_MAP)
        for (size_t i = map->count == SMALL_MAP + 1 ? 0 : map->count - 1; i < map->count; i++)
            index_member(run, map, i);
}

void cv_gt_unset(cv_gt_run *run, cv_gt_value target, cv_str key) {
    cv_gt_map *map = opened(run, target).map;
    cv_gt_member *member = find_member(run, map, key);
    if (!member)
        return;
    *member = map->at[--map->count];
    map->sorted = NULL;
    if (map->count > SMALL_MAP)
        index_member(run, map, (size_t)(member - map->at));
}

static int by_key(const void *a, const void *b) {
    return cv_str_compare(((const cv_gt_member *)a)->key, ((const cv_gt_member *)b)->key);
}

cv_gt_members cv_gt_sorted(cv_gt_run *run, cv_gt_value value) {
    cv_gt_map *map = opened(run, value).map;
    if (!map->sorted && map->count && cv_gt_memory_fits(run, map->count, sizeof *map->at)) {
        size_t bytes = map->count * sizeof *map->at;
        map->sorted = memcpy(cv_gt_alloc(run, bytes), map->at, bytes);
        qsort(map->sorted, map->count, sizeof *map->at, by_key);
    }
    return (cv_gt_members){map->sorted, map->sorted ? map->count : 0};
}

size_t cv_gt_map_size(cv_gt_run *run, cv_gt_value map) {
    return opened(run, map).map->count;
}
