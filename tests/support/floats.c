// Every elementwise operation on every float type.

#include "support/floats.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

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

// ---- Families: one program for many operations on one type -------------------------------------

enum { MAX_OPERATIONS = 64 };

typedef struct Operation {
    char text[96];
    tenon_type type;
    int tolerance;
} Operation;

typedef struct Family {
    tenon_type type;
    int count;
    Operation operations[MAX_OPERATIONS];
} Family;

PRINTF_LIKE(4)
static void add_operation(Family *family, tenon_type type, int tolerance, const char *format, ...) {
    Operation *operation = &family->operations[family->count++];
    *operation = (Operation){.type = type, .tolerance = tolerance};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(operation->text, sizeof operation->text, format, arguments);
    va_end(arguments);
}

static tenon_label shape_text(tenon_type type) {
    return tenon_shape_label((Shape){type, 1, &(int64_t){COUNT}});
}

static tenon_program *program_of(const Family *family) {
    char text[16384];
    FILE *file = fmemopen(text, sizeof text, "w");
    tenon_label shape = shape_text(family->type);
    fprintf(file, "ENTRY e { a = %s parameter(0) b = %s parameter(1)", shape.text, shape.text);
    for (int i = 0; i < family->count; i++)
        fprintf(file, " r%d = %s %s", i, shape_text(family->operations[i].type).text,
                family->operations[i].text);
    for (int i = 0; i < family->count; i++)
        fprintf(file, "%s%s", i ? ", " : " all = (", shape_text(family->operations[i].type).text);
    for (int i = 0; i < family->count; i++)
        fprintf(file, "%sr%d", i ? ", " : ") tuple(", i);
    fprintf(file, ") }");
    fclose(file);
    return read_text(text);
}

static tenon_status compare(const Family *family, const Setting *setting, Data inputs, Data found,
                            Data wanted, tenon_error *error) {
    tenon_type from = family->type;
    for (int k = 0; k < family->count; k++) {
        const Operation *operation = &family->operations[k];
        tenon_type to = operation->type;
        for (size_t i = 0; i < COUNT; i++) {
            const char *a = found.arrays[k] + i * type_bytes(to);
            const char *b = wanted.arrays[k] + i * type_bytes(to);
            if (distance(to, a, b, !setting->exact) > operation->tolerance)
                return error_set(
                    error, TENON_INTERNAL, "%s gave %s, not %s, for %s %s of %s %s and %s",
                    setting_name(setting), tenon_element_label(to, a).text,
                    tenon_element_label(to, b).text, type_name(to), operation->text,
                    type_name(from),
                    tenon_element_label(from, inputs.arrays[0] + i * type_bytes(from)).text,
                    tenon_element_label(from, inputs.arrays[1] + i * type_bytes(from)).text);
        }
    }
    return TENON_OK;
}

static tenon_status check_family(const Family *family, const Setting *setting, tenon_error *error) {
    tenon_program *program = program_of(family);
    Data inputs = data_for(program, false);
    for (int i = 0; i < inputs.count; i++)
        fill(inputs.arrays[i], family->type, i, setting->exact);
    Data wanted;
    Data found;
    must(run_program(program, &reference_setting, inputs, 0, &wanted, error), error);
    tenon_status status = run_program(program, setting, inputs, 0, &found, error);
    if (status == TENON_OK)
        status = compare(family, setting, inputs, found, wanted, error);
    data_release(&inputs);
    data_release(&wanted);
    data_release(&found);
    tenon_program_release(program);
    return status;
}

// ---- The checks --------------------------------------------------------------------------------

// The bound that docs/operations.md gives.
static int tolerance_of(tenon_op op, tenon_type type) {
    bool approximates = (op >= TENON_OP_RSQRT && op <= TENON_OP_ATANH) || op == TENON_OP_POWER ||
                        op == TENON_OP_ATAN2;
    return !approximates ? 0 : type_bytes(type) == 2 ? 1 : 4;
}

tenon_status check_float_arithmetic(const Setting *setting, tenon_error *error) {
    for (tenon_type type = TENON_F16; type <= TENON_F64; type++) {
        Family family = {type};
        for (tenon_op op = TENON_OP_ABS; op < TENON_OP_COMPARE; op++) {
            const tenon_op_info *info = tenon_op_describe(op);
            if (info->kinds & TENON_KIND_FLOAT &&
                (op < TENON_OP_REDUCE_PRECISION || op > TENON_OP_COPY))
                add_operation(&family, op == TENON_OP_IS_FINITE ? TENON_PRED : type,
                              tolerance_of(op, type), "%s(%s)", info->name,
                              info->operand_count == 1 ? "a" : "a, b");
        }
        TRY(check_family(&family, setting, error));
    }
    return TENON_OK;
}

tenon_status check_float_comparisons(const Setting *setting, tenon_error *error) {
    static const char *const directions[] = {"EQ", "NE", "LT", "LE", "GT", "GE"};
    for (tenon_type type = TENON_F16; type <= TENON_F64; type++) {
        Family family = {type};
        for (int i = 0; i < 2 * COUNT_OF(directions); i++)
            add_operation(&family, TENON_PRED, 0, "compare(a, b), direction=%s, type=%s",
                          directions[i / 2], i % 2 ? "TOTALORDER" : "FLOAT");
        TRY(check_family(&family, setting, error));
    }
    return TENON_OK;
}

tenon_status check_float_conversions(const Setting *setting, tenon_error *error) {
    for (tenon_type from = TENON_S8; from <= TENON_F64; from++) {
        Family family = {from};
        for (tenon_type to = TENON_PRED; to <= TENON_F64; to++)
            if (type_is_float(from) || type_is_float(to))
                add_operation(&family, to, 0, "convert(a)");
        TRY(check_family(&family, setting, error));
    }
    return TENON_OK;
}

tenon_status check_reduced_precision(const Setting *setting, tenon_error *error) {
    static const int formats[][2] = {{5, 10}, {8, 7}, {4, 3}, {2, 0}, {11, 52}, {1, 1}, {30, 4}};
    for (tenon_type type = TENON_F16; type <= TENON_F64; type++) {
        Family family = {type};
        for (int i = 0; i < COUNT_OF(formats); i++)
            add_operation(&family, type, 0,
                          "reduce-precision(a), exponent_bits=%d, mantissa_bits=%d", formats[i][0],
                          formats[i][1]);
        TRY(check_family(&family, setting, error));
    }
    return TENON_OK;
}
