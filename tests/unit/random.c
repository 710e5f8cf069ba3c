// Seeded random operations and programs, on every device against reference mode. Each is also
// printed and read back.

#include <criterion/criterion.h>

#include "random/generator.h"

static void check_seeds(uint64_t count, bool single) {
    for (uint64_t seed = 0; seed < count; seed++) {
        const char *problem = check_random_program(seed, single);
        cr_assert(!problem, "%s", problem);
    }
}

Test(random, operations) {
    check_seeds(1000, true);
}

// In these, a result waited for its last copy in a buffer that another result was copied to.
Test(random, programs_that_once_failed) {
    static const uint64_t seeds[] = {12264, 13709, 13910, 29102, 35087};
    for (int i = 0; i < COUNT_OF(seeds); i++) {
        const char *problem = check_random_program(seeds[i], false);
        cr_expect(!problem, "%s", problem);
    }
}

Test(random, programs) {
    check_seeds(400, false);
}
