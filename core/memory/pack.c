// The packer: a greedy answer first, and then which capacities to search for, and for how long.

#include "memory/pack.h"

#include "base/numbers.h"
#include "memory/pack_greedy.h"
#include "memory/pack_repair.h"

// A step is a look at one item or one section of time, and takes a nanosecond or two.
#define MOST_STEPS INT64_C(4000000000)
enum { STEPS_PER_PAIR = 100000, QUICK_STEPS_PER_ITEM = 1000, MOST_QUICK_STEPS = 4000000 };

// Every offset, and so every total, is a multiple of this.
static size_t common_divisor(const Packing *packing) {
    size_t divisor = 0;
    for (int i = 0; i < packing->count; i++) {
        for (size_t other = packing->items[i].size; other > 0;) {
            size_t rest = divisor % other;
            divisor = other;
            other = rest;
        }
    }
    return divisor;
}

// Tries for the peak, and then bisects. What it tries does not depend on `enough`, so whatever it
// reaches in one call it reaches in any other.
static void shrink(Arena *arena, Packing *packing, size_t enough, int64_t steps) {
    Repair *repair = repair_create(arena, packing, steps);
    size_t unit = common_divisor(packing);
    size_t low = packing->peak;
    size_t capacity = low;
    while (repair && steps > 0 && packing->bytes > MAX(low, enough)) {
        steps -= repair_to_fit(repair, capacity, steps / 3);
        if (packing->bytes > capacity)
            low = capacity + unit;
        capacity = low + (packing->bytes - low) / unit / 2 * unit;
    }
}

static Packing pack_quickly(Arena *arena, PackItem *items, int count) {
    Packing packing = pack_greedily(arena, items, count);
    if (packing.bytes > packing.peak)
        shrink(arena, &packing, 0, MIN((int64_t)count * QUICK_STEPS_PER_ITEM, MOST_QUICK_STEPS));
    return packing;
}

size_t pack(Arena *arena, PackItem *items, int count) {
    return pack_quickly(arena, items, count).bytes;
}

size_t pack_within(Arena *arena, PackItem *items, int count, size_t capacity) {
    Packing packing = pack_quickly(arena, items, count);
    if (packing.bytes <= MAX(capacity, packing.peak))
        return packing.bytes;
    int64_t steps = MIN((int64_t)count * count, MOST_STEPS / STEPS_PER_PAIR) * STEPS_PER_PAIR;
    Repair *repair = capacity >= packing.peak ? repair_create(arena, &packing, steps) : NULL;
    if (repair)
        repair_to_fit(repair, capacity, steps);
    if (packing.bytes > capacity)
        shrink(arena, &packing, capacity, steps / 2);
    return packing.bytes;
}
