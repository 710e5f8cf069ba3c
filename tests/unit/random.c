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

Test(random, programs) {
    check_seeds(400, false);
}
