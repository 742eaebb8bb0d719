/* table.h: a map from 64-bit hashes to 64-bit values. Zero is empty. */
#pragma once

#include "base/mem.h"

typedef struct {
    struct cv_table_slot *slots;
    size_t count, capacity;
} cv_table;

/* NULL when the hash is absent. Valid until the next cv_table_put. */
uint64_t *cv_table_find(const cv_table *table, uint64_t hash);
/* Returns whether the hash is new. */
bool cv_table_put(cv_table *table, uint64_t hash, uint64_t value);
void cv_table_drop(cv_table *table);
