// A hash table of pointers in an arena. The caller supplies the hashes and says what matches.

#ifndef TENON_BASE_TABLE_H
#define TENON_BASE_TABLE_H

#include "base/arena.h"

// Starts as all zeros.
typedef struct Table {
    struct TableEntry *entries;
    size_t count, capacity;
} Table;

typedef bool TableMatch(const void *item, const void *key);

// With a NULL `matches`, an equal hash is a match; hash_pointer never collides.
void *table_find(const Table *table, uint64_t hash, TableMatch *matches, const void *key);
void table_add(Arena *arena, Table *table, uint64_t hash, const void *item);

uint64_t hash_mix(uint64_t hash, uint64_t word);
uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size);

static inline uint64_t hash_pointer(const void *pointer) {
    return hash_mix(0, (uintptr_t)pointer);
}

#endif
