// Seeded random operations and programs, on every device against reference mode. Each is also
// printed and read back.

#include <criterion/criterion.h>
#include <stdio.h>

#include "random/generator.h"
#include "support/harness.h"

static void check_seeds(uint64_t count, bool single) {
    for (uint64_t seed = 0; seed < count; seed++) {
        const char *problem = check_random_program(all_settings(), seed, single);
        cr_assert(!problem, "%s", problem);
    }
}

static void say_what_is_covered(void) {
    for (const Setting *setting = all_settings(); setting->device; setting++)
        printf("against reference mode: %s\n", setting_name(setting));
}

Test(random, operations) {
    say_what_is_covered();
    check_seeds(1000, true);
}

// In these, a result waited for its last copy in a buffer that another result was copied to.
Test(random, programs_that_once_failed) {
    static const uint64_t seeds[] = {12264, 13709, 13910, 29102, 35087};
    for (int i = 0; i < COUNT_OF(seeds); i++) {
        const char *problem = check_random_program(all_settings(), seeds[i], false);
        cr_expect(!problem, "%s", problem);
    }
}

Test(random, programs) {
    check_seeds(400, false);
}
