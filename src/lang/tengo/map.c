#include "lang/tengo/runtime.h"

/* A large map's capacity is a power of two, and its index has twice as many slots. A slot holds
 * the number of an entry, counted from 1, and above that the top of its key's hash, which saves
 * looking at the entries of other keys. */
static uint32_t *index_of(const tg_map *map) {
    return (uint32_t *)(map->entries + map->capacity);
}

static size_t index_mask(const tg_map *map) {
    return 2 * (size_t)map->capacity - 1;
}

static inline bool has_key(cv_tengo *vm, const tg_entry *entry, const tg_string *key) {
    return entry->key == key ||
           (entry->key && entry->key->hash == key->hash && tg_work(vm, key->head.len) &&
            cv_str_eq(tg_text(entry->key), tg_text(key)));
}

tg_entry *cv_tg_map_find(cv_tengo *vm, const tg_map *map, tg_string *key) {
    if (!key->hash)
        key->hash = cv_tg_hash(vm, tg_text(key));
    if (map->capacity <= TG_SMALL_MAP) {
        for (size_t i = 0; i < map->used; i++)
            if (has_key(vm, &map->entries[i], key))
                return &map->entries[i];
        return NULL;
    }
    const uint32_t *index = index_of(map);
    size_t mask = index_mask(map);
    for (size_t at = key->hash & mask; index[at]; at = (at + 1) & mask) {
        tg_entry *entry = &map->entries[(index[at] & mask) - 1];
        if ((index[at] ^ key->hash) <= mask && has_key(vm, entry, key))
            return entry;
    }
    return NULL;
}

tg_entry *cv_tg_map_add(tg_map *map, tg_string *key, tg_value value) {
    tg_entry *entry = &map->entries[map->used++];
    entry->key = key;
    tg_set(&entry->value, value);
    map->head.len++;
    if (map->capacity > TG_SMALL_MAP) {
        uint32_t *index = index_of(map);
        size_t mask = index_mask(map), at = key->hash & mask;
        /* The slot of a deleted entry is taken over, or a key that comes and goes would leave an
         * ever longer trail. */
        bool has_gaps = map->head.len < map->used;
        while (index[at] && (!has_gaps || map->entries[(index[at] & mask) - 1].key))
            at = (at + 1) & mask;
        index[at] = map->used | (key->hash & ~(uint32_t)mask);
    }
    return entry;
}

static bool rebuild(cv_tengo *vm, tg_map *map, size_t wanted) {
    size_t capacity = TG_SMALL_MAP;
    while (capacity < CV_MIN(wanted, TG_MAX_LEN))
        capacity *= 2;
    size_t index_size = capacity > TG_SMALL_MAP ? 2 * capacity * sizeof(uint32_t) : 0;
    size_t size = sizeof(tg_object) + capacity * sizeof(tg_entry) + index_size;
    if (!cv_tg_afford_members(vm, capacity, size))
        return false;
    tg_map old = *map;
    map->owner = tg_allocate(vm, TG_LEAF, size, 0);
    map->entries = (tg_entry *)(map->owner + 1);
    map->capacity = (uint32_t)capacity;
    map->used = map->head.len = 0;
    memset(index_of(map), 0, index_size);
    for (size_t i = 0; i < old.used; i++)
        if (old.entries[i].key)
            cv_tg_map_add(map, old.entries[i].key, old.entries[i].value);
    return true;
}

cv_tengo_value cv_tengo_map(cv_tengo *vm, size_t expected) {
    size_t capacity = expected <= TG_SMALL_MAP ? expected : 0;
    tg_map *map = tg_allocate(vm, TG_MAP, sizeof *map + capacity * sizeof(tg_entry), 0);
    map->used = 0;
    map->capacity = (uint32_t)capacity;
    map->entries = (tg_entry *)(map + 1);
    map->owner = NULL;
    if (expected > capacity)
        rebuild(vm, map, expected);
    return tg_value_of(CV_TENGO_MAP, map);
}

tg_entry *cv_tg_map_put(cv_tengo *vm, tg_map *map, tg_string *key, tg_value value) {
    tg_entry *entry = cv_tg_map_find(vm, map, key);
    if (entry) {
        tg_set(&entry->value, value);
        return entry;
    }
    size_t len = map->head.len;
    if (map->used == map->capacity && !rebuild(vm, map, len + len / 4 + 1))
        return NULL;
    return cv_tg_map_add(map, key, value);
}

void cv_tg_map_delete(cv_tengo *vm, tg_map *map, tg_string *key) {
    tg_entry *entry = cv_tg_map_find(vm, map, key);
    if (!entry)
        return;
    tg_will_change(vm, &map->head);
    *entry = (tg_entry){0};
    /* Keeps a walk over the entries in proportion to those that are left. */
    if (--map->head.len < map->used / 8)
        rebuild(vm, map, 2 * (size_t)map->head.len);
}

void cv_tengo_put(cv_tengo *vm, cv_tengo_value map, cv_str key, cv_tengo_value value) {
    if (cv_tengo_is_map(map))
        cv_tg_map_put(vm, map.map, cv_tg_key(vm, key).string, value);
}

cv_tengo_value cv_tengo_get(cv_tengo *vm, cv_tengo_value map, cv_str key) {
    return cv_tengo_is_map(map) ? tg_disowned(cv_tg_index(vm, map, cv_tg_key(vm, key)))
                                : cv_tengo_undefined();
}

bool cv_tengo_next(cv_tengo_value map, size_t *cursor, cv_str *key, cv_tengo_value *value) {
    while (cv_tengo_is_map(map) && *cursor < map.map->used) {
        const tg_entry *entry = &map.map->entries[(*cursor)++];
        if (entry->key) {
            *key = tg_text(entry->key);
            *value = tg_disowned(entry->value);
            return true;
        }
    }
    return false;
}
