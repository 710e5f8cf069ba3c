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

Test(floats, complex_and_small_types) {
    for (tenon_type type = TENON_C64; type_name(type); type++) {
        tenon_error error;
        // Only f8e8m0fnu reaches the subnormals of f32.
        Setting setting = {"cpu", .exact = type == TENON_F8E8M0FNU};
        cr_expect_eq(check_rare_type(&setting, type, &error), TENON_OK, "%s", error.message);
    }
}
