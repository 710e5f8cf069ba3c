// Packing: offsets for buffers with known lifetimes, so that none that are live together overlap.

#ifndef TENON_MEMORY_PACK_H
#define TENON_MEMORY_PACK_H

#include "base/arena.h"

typedef struct PackItem {
    int64_t first, last; // both inclusive
    size_t size;         // offsets are sums of sizes, so aligned sizes give aligned offsets
    size_t offset;       // the answer
} PackItem;

// Returns the bytes used.
size_t pack(Arena *arena, PackItem *items, int count);

#endif
