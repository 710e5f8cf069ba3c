// Every elementwise operation on every float type, over special and random values, against the
// interpreter. The random programs keep to whole numbers, and so cannot do this.

#ifndef TENON_TESTS_FLOATS_H
#define TENON_TESTS_FLOATS_H

#include "support/harness.h"

typedef tenon_status FloatCheck(const Setting *setting, tenon_error *error);

FloatCheck check_float_arithmetic, check_float_comparisons, check_float_conversions,
    check_reduced_precision;

tenon_status check_rare_type(const Setting *setting, tenon_type type, tenon_error *error);

#endif
