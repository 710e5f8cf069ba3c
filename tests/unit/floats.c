// The cpu's floats, in each instruction set.

#include <criterion/criterion.h>

#include "support/floats.h"

static void check_on_cpus(FloatCheck *check) {
    for (const Setting *setting = all_settings(); setting->device; setting++) {
        tenon_error error;
        if (setting->device[0] == 'c' && !setting->recomputes)
            cr_expect_eq(check(setting, &error), TENON_OK, "%s", error.message);
    }
}

Test(floats, arithmetic) {
    check_on_cpus(check_float_arithmetic);
}

Test(floats, comparisons) {
    check_on_cpus(check_float_comparisons);
}

Test(floats, conversions) {
    check_on_cpus(check_float_conversions);
}

Test(floats, reduced_precision) {
    check_on_cpus(check_reduced_precision);
}
