// Every elementwise operation on every float type, over special and random values, on the cpu
// against the interpreter. The random programs keep to whole numbers, and so cannot do this.

#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>

#include "support/harness.h"
#include "support/random.h"

enum { COUNT = 3000 };

static const double specials[] = {0,   -0.0, 1,     -1,     0.5,      -0.5,      1.5,
                                  2.5, 2,    1e-4,  -1e-20, 88.7,     -87,       -103,
                                  710, 1e30, -1e30, 65504,  INFINITY, -INFINITY, NAN};

static double smallest_normal(tenon_type type) {
    return ldexp(1, 2 - (1 << (tenon_type_describe(type)->exponent_bits - 1)));
}

static void fill(char *array, tenon_type type, int operand, bool with_subnormals) {
    Random random = {(uint64_t)operand};
    for (int i = 0; i < COUNT; i++) {
        char *element = array + (size_t)i * type_bytes(type);
        int special = operand == 0 ? i % COUNT_OF(specials) : i / COUNT_OF(specials);
        if (i < COUNT_OF(specials) * COUNT_OF(specials))
            tenon_element_set(type, element, specials[special]);
        else if (i % 2)
            tenon_element_set(type, element,
                              ldexp((double)between(&random, -(1 << 30), 1 << 30),
                                    (int)between(&random, -36, -24)));
        else
            element_set_bits(type, element, random_bits(&random));
        if (!with_subnormals && type_is_float(type) &&
            fabs(tenon_element_get(type, element)) < smallest_normal(type))
            tenon_element_set(type, element, copysign(0, tenon_element_get(type, element)));
    }
}

// In units in the last place.
static int64_t distance(tenon_type type, const char *a, const char *b, bool may_flush) {
    double x = tenon_element_get(type, a);
    double y = tenon_element_get(type, b);
    if (!type_is_float(type))
        return element_bits(type, a) == element_bits(type, b) ? 0 : INT64_MAX;
    if (isnan(x) || isnan(y))
        return isnan(x) && isnan(y) ? 0 : INT64_MAX;
    if (may_flush && fmax(fabs(x), fabs(y)) <= smallest_normal(type))
        return 0;
    return !signbit(x) != !signbit(y)
               ? INT64_MAX
               : llabs((int64_t)(element_bits(type, a) - element_bits(type, b)));
}

static void check_setting(tenon_program *program, const char *text, const Setting *setting,
                          int tolerance) {
    tenon_type from = tenon_program_parameter(program, 0)->shape.type;
    tenon_type to = tenon_program_result(program, 0)->shape.type;
    Data inputs = data_for(program, false);
    for (int i = 0; i < inputs.count; i++)
        fill(inputs.arrays[i], from, i, setting->exact);
    Data wanted;
    Data found;
    tenon_error error;
    must(run_program(program, &reference_setting, inputs, 0, &wanted, &error), &error);
    must(run_program(program, setting, inputs, 0, &found, &error), &error);
    for (size_t i = 0; i < COUNT; i++) {
        const char *a = found.arrays[0] + i * type_bytes(to);
        const char *b = wanted.arrays[0] + i * type_bytes(to);
        if (distance(to, a, b, !setting->exact) <= tolerance)
            continue;
        cr_expect_fail("%s gave %s, not %s, at %s and %s in %s", setting_name(setting),
                       tenon_element_label(to, a).text, tenon_element_label(to, b).text,
                       tenon_element_label(from, inputs.arrays[0] + i * type_bytes(from)).text,
                       tenon_element_label(from, inputs.arrays[1] + i * type_bytes(from)).text,
                       text);
        break;
    }
    data_release(&inputs);
    data_release(&wanted);
    data_release(&found);
}

static void check(tenon_type from, tenon_type to, const char *operation, int tolerance) {
    char text[512];
    snprintf(text, sizeof text,
             "ENTRY e { a = %s[%d] parameter(0) b = %s[%d] parameter(1) r = %s[%d] %s }",
             type_name(from), COUNT, type_name(from), COUNT, type_name(to), COUNT, operation);
    tenon_program *program = read_text(text);
    for (const Setting *setting = all_settings(); setting->device; setting++)
        if (setting->device[0] == 'c')
            check_setting(program, text, setting, tolerance);
    tenon_program_release(program);
}

// The bound that docs/operations.md gives.
static int tolerance_of(tenon_op op, tenon_type type) {
    bool approximates = (op >= TENON_OP_RSQRT && op <= TENON_OP_ATANH) || op == TENON_OP_POWER ||
                        op == TENON_OP_ATAN2;
    return !approximates ? 0 : type_bytes(type) == 2 ? 1 : 4;
}

Test(floats, arithmetic) {
    for (tenon_type type = TENON_F16; type <= TENON_F64; type++) {
        for (tenon_op op = TENON_OP_ABS; op < TENON_OP_COMPARE; op++) {
            const tenon_op_info *info = tenon_op_describe(op);
            if (!(info->kinds & TENON_KIND_FLOAT) ||
                (op >= TENON_OP_REDUCE_PRECISION && op <= TENON_OP_COPY))
                continue;
            char operation[64];
            snprintf(operation, sizeof operation, "%s(%s)", info->name,
                     info->operand_count == 1 ? "a" : "a, b");
            check(type, op == TENON_OP_IS_FINITE ? TENON_PRED : type, operation,
                  tolerance_of(op, type));
        }
    }
}

Test(floats, comparisons) {
    static const char *const directions[] = {"EQ", "NE", "LT", "LE", "GT", "GE"};
    for (tenon_type type = TENON_F16; type <= TENON_F64; type++) {
        for (int i = 0; i < 2 * COUNT_OF(directions); i++) {
            char operation[64];
            snprintf(operation, sizeof operation, "compare(a, b), direction=%s, type=%s",
                     directions[i / 2], i % 2 ? "TOTALORDER" : "FLOAT");
            check(type, TENON_PRED, operation, 0);
        }
    }
}

Test(floats, conversions) {
    for (tenon_type from = TENON_S8; from <= TENON_F64; from++)
        for (tenon_type to = TENON_PRED; to <= TENON_F64; to++)
            if (type_is_float(from) || type_is_float(to))
                check(from, to, "convert(a)", 0);
}

Test(floats, reduced_precision) {
    static const int formats[][2] = {{5, 10}, {8, 7}, {4, 3}, {2, 0}, {11, 52}, {1, 1}, {30, 4}};
    for (tenon_type type = TENON_F16; type <= TENON_F64; type++) {
        for (int i = 0; i < COUNT_OF(formats); i++) {
            char operation[96];
            snprintf(operation, sizeof operation,
                     "reduce-precision(a), exponent_bits=%d, mantissa_bits=%d", formats[i][0],
                     formats[i][1]);
            check(type, type, operation, 0);
        }
    }
}
