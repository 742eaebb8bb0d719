#include "base/table.h"

struct cv_table_slot {
    uint64_t hash; /* 0 marks a free slot */
    uint64_t value;
};

static uint64_t never_zero(uint64_t hash) {
    return hash ? hash : UINT64_MAX;
}

static struct cv_table_slot *slot_for(const cv_table *table, uint64_t hash) {
    size_t mask = table->capacity - 1, at = hash & mask;
    while (table->slots[at].hash && table->slots[at].hash != hash)
        at = (at + 1) & mask;
    return &table->slots[at];
}

static void grow(cv_table *table) {
    cv_table old = *table;
    table->capacity = old.capacity ? old.capacity * 2 : 8;
    table->slots = cv_alloc(table->capacity * sizeof *table->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].hash)
            *slot_for(table, old.slots[i].hash) = old.slots[i];
    free(old.slots);
}

uint64_t *cv_table_find(const cv_table *table, uint64_t hash) {
    if (!table->count)
        return NULL;
    struct cv_table_slot *slot = slot_for(table, never_zero(hash));
    return slot->hash ? &slot->value : NULL;
}

bool cv_table_put(cv_table *table, uint64_t hash, uint64_t value) {
    if (table->count * 4 >= table->capacity * 3)
        grow(table);
    struct cv_table_slot *slot = slot_for(table, never_zero(hash));
    bool is_new = !slot->hash;
    *slot = (struct cv_table_slot){never_zero(hash), value};
    table->count += is_new;
    return is_new;
}

void cv_table_drop(cv_table *table) {
    free(table->slots);
    *table = (cv_table){0};
}
