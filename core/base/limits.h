// The limits that a user may meet. docs/limits.md states them.

#ifndef TENON_BASE_LIMITS_H
#define TENON_BASE_LIMITS_H

#include <stdint.h>

// No array is larger, so sums and small multiples of sizes cannot overflow.
#define MAX_ARRAY_BYTES (INT64_C(1) << 46)

enum {
    MAX_NESTING = 200, // of bodies, and of tuples. Passes recurse this deep, and no deeper.

    // With each body counted wherever it is used, since a short text can stand for a vast program.
    // At these, a compile takes several gigabytes.
    MAX_OPERATIONS = 2 * 1000 * 1000,
    MAX_OPERANDS_AND_RESULTS = 20 * 1000 * 1000,
    MAX_EXPANDED_OPERATIONS = 10 * 1000 * 1000, // that one pass may meet

    MAX_FOLDED_ELEMENTS = 64,
    MAX_FFT_LENGTH = 1 << 28, // its roots of unity are constants, several times as many at worst
    MAX_THREADS = 1024,
};

#endif
