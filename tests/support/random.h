// Seeded random numbers, the same on every machine.

#ifndef TENON_TESTS_RANDOM_H
#define TENON_TESTS_RANDOM_H

#include <stdbool.h>
#include <stdint.h>

typedef struct Random {
    uint64_t state;
} Random;

static inline uint64_t random_bits(Random *random) {
    random->state = random->state * 6364136223846793005U + 1442695040888963407U;
    uint64_t bits = (random->state ^ random->state >> 33) * 0xff51afd7ed558ccdU;
    return bits ^ bits >> 33;
}

// Both ends are included.
static inline int64_t between(Random *random, int64_t least, int64_t most) {
    return least + (int64_t)(random_bits(random) % (uint64_t)(most - least + 1));
}

static inline bool one_in(Random *random, int count) {
    return between(random, 1, count) == 1;
}

#define ONE_OF(random, array) ((array)[between(random, 0, sizeof(array) / sizeof *(array)-1)])

#endif
