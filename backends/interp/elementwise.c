// Elementwise operations. Floats are computed as doubles and rounded once.

#include <math.h>

#include "interp/interp.h"

// ---- Floats ------------------------------------------------------------------------------------

static double maximum(double a, double b) {
    if (isnan(a) || isnan(b))
        return NAN;
    return a > b || (a == b && signbit(b)) ? a : b;
}

static double minimum(double a, double b) {
    return -maximum(-a, -b);
}

static double reduce_precision(double x, const tenon_precision *precision, tenon_type type) {
    int own_exponent_bits = tenon_type_describe(type)->exponent_bits;
    if (isnan(x) && precision->mantissa_bits == 0)
        return INFINITY; // there is no NaN without a mantissa
    if (!isfinite(x) || x == 0)
        return x;
    // The type's own subnormals are rounded at the place of its smallest normal number.
    int exponent = MAX(ilogb(x), 1 - tenon_type_describe(type)->bias);
    int shift = (int)MIN(precision->mantissa_bits, 60) - exponent;
    double scaled = ldexp(x, shift);
    // With no mantissa to be even, a tie goes to the even exponent field, which is biased by an odd
    // number.
    bool tie_goes_down = precision->mantissa_bits == 0 && fabs(scaled) == 1.5 && exponent % 2 != 0;
    x = ldexp(tie_goes_down ? trunc(scaled) : nearbyint(scaled), -shift);
    if (precision->exponent_bits >= own_exponent_bits || !isfinite(x) || x == 0)
        return x;
    int largest = (1 << (precision->exponent_bits - 1)) - 1;
    if (ilogb(x) < 1 - largest)
        return copysign(0, x);
    return ilogb(x) > largest ? copysign(INFINITY, x) : x;
}

static double (*library_function(tenon_op op))(double) {
    static double (*const functions[])(double) = {
        [TENON_OP_ABS] = fabs,
        [TENON_OP_FLOOR] = floor,
        [TENON_OP_CEIL] = ceil,
        [TENON_OP_ROUND_AWAY] = round,
        [TENON_OP_ROUND_EVEN] = nearbyint,
        [TENON_OP_SQRT] = sqrt,
        [TENON_OP_CBRT] = cbrt,
        [TENON_OP_EXP] = exp,
        [TENON_OP_EXP2] = exp2,
        [TENON_OP_EXPM1] = expm1,
        [TENON_OP_LOG] = log,
        [TENON_OP_LOG2] = log2,
        [TENON_OP_LOG1P] = log1p,
        [TENON_OP_ERF] = erf,
        [TENON_OP_SIN] = sin,
        [TENON_OP_COS] = cos,
        [TENON_OP_TAN] = tan,
        [TENON_OP_ASIN] = asin,
        [TENON_OP_ACOS] = acos,
        [TENON_OP_SINH] = sinh,
        [TENON_OP_COSH] = cosh,
        [TENON_OP_TANH] = tanh,
        [TENON_OP_ASINH] = asinh,
        [TENON_OP_ACOSH] = acosh,
        [TENON_OP_ATANH] = atanh,
    };
    return functions[op];
}

static double compute_real(const tenon_node *node, double a, double b, double c) {
    switch (node->op) {
    case TENON_OP_NEGATE:
        return -a;
    case TENON_OP_SIGN:
        return a > 0 ? 1 : a < 0 ? -1 : a;
    case TENON_OP_RSQRT:
        return 1 / sqrt(a);
    case TENON_OP_LOGISTIC:
        return 1 / (1 + exp(-a));
    case TENON_OP_REDUCE_PRECISION:
        return reduce_precision(a, node->precision, node->results[0]->shape.type);
    case TENON_OP_ADD:
        return a + b;
    case TENON_OP_SUBTRACT:
        return a - b;
    case TENON_OP_MULTIPLY:
        return a * b;
    case TENON_OP_DIVIDE:
        return a / b;
    case TENON_OP_REMAINDER:
        return fmod(a, b);
    case TENON_OP_POWER:
        return pow(a, b);
    case TENON_OP_ATAN2:
        return atan2(a, b);
    case TENON_OP_MAXIMUM:
        return maximum(a, b);
    case TENON_OP_MINIMUM:
        return minimum(a, b);
    case TENON_OP_FMA:
        return node->results[0]->shape.type == TENON_F32 ? fmaf((float)a, (float)b, (float)c)
                                                         : fma(a, b, c);
    case TENON_OP_CLAMP:
        return minimum(maximum(b, a), c);
    default:
        return library_function(node->op)(a);
    }
}

// ---- Integers and predicates -------------------------------------------------------------------

static bool is_less(tenon_type type, uint64_t a, uint64_t b) {
    return is_signed(type) ? (int64_t)a < (int64_t)b : a < b;
}

// Dividing by zero gives all ones, and the one quotient that overflows wraps.
static uint64_t quotient(tenon_type type, uint64_t a, uint64_t b) {
    if (b == 0)
        return UINT64_MAX;
    if (!is_signed(type))
        return a / b;
    return (int64_t)b == -1 ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

static uint64_t power(tenon_type type, uint64_t base, uint64_t exponent) {
    if (is_less(type, exponent, 0) && base != 1 && base != UINT64_MAX)
        return 0;
    uint64_t result = 1;
    for (; exponent; exponent >>= 1, base *= base)
        result *= exponent & 1 ? base : 1;
    return result;
}

static uint64_t multiply_high(tenon_type type, uint64_t a, uint64_t b) {
    __extension__ typedef unsigned __int128 Wide;
    Wide x = is_signed(type) ? (Wide)(int64_t)a : a;
    Wide y = is_signed(type) ? (Wide)(int64_t)b : b;
    return (uint64_t)(x * y >> width_of(type));
}

static uint64_t compute_bitwise(tenon_op op, int width, uint64_t a, uint64_t b) {
    uint64_t mask = UINT64_MAX >> (64 - width);
    bool shifts_all = (b & mask) >= (uint64_t)width;
    switch (op) {
    case TENON_OP_POPCOUNT:
        return __builtin_popcountll(a & mask);
    case TENON_OP_LEADING_ZEROS:
        return a & mask ? __builtin_clzll(a & mask) - (64 - width) : width;
    case TENON_OP_AND:
        return a & b;
    case TENON_OP_OR:
        return a | b;
    case TENON_OP_XOR:
        return a ^ b;
    case TENON_OP_SHIFT_LEFT:
        return shifts_all ? 0 : a << b;
    case TENON_OP_SHIFT_RIGHT:
        return shifts_all ? 0 : (a & mask) >> b;
    default: // the top bit counts as a sign, even in an unsigned type
        return (uint64_t)((int64_t)(a << (64 - width)) >> (64 - width) >> (shifts_all ? 63 : b));
    }
}

static uint64_t compute_integer(tenon_op op, tenon_type type, uint64_t a, uint64_t b, uint64_t c) {
    switch (op) {
    case TENON_OP_ABS:
        return is_less(type, a, 0) ? -a : a;
    case TENON_OP_NEGATE:
        return -a;
    case TENON_OP_SIGN:
        return is_less(type, a, 0) ? UINT64_MAX : a != 0;
    case TENON_OP_NOT:
        return type == TENON_PRED ? !a : ~a;
    case TENON_OP_ADD:
        return a + b;
    case TENON_OP_SUBTRACT:
        return a - b;
    case TENON_OP_MULTIPLY:
        return a * b;
    case TENON_OP_MULTIPLY_HIGH:
        return multiply_high(type, a, b);
    case TENON_OP_DIVIDE:
        return quotient(type, a, b);
    case TENON_OP_REMAINDER:
        return a - b * quotient(type, a, b);
    case TENON_OP_POWER:
        return power(type, a, b);
    case TENON_OP_MAXIMUM:
        return is_less(type, a, b) ? b : a;
    case TENON_OP_MINIMUM:
        return is_less(type, a, b) ? a : b;
    case TENON_OP_CLAMP:
        b = is_less(type, b, a) ? a : b;
        return is_less(type, c, b) ? c : b;
    default:
        return compute_bitwise(op, width_of(type), a, b);
    }
}

// ---- Any type ----------------------------------------------------------------------------------

static bool compare(const Operation *operation, int64_t position, Number a, Number b) {
    const tenon_compare *how = operation->node->compare;
    tenon_type type = operation->in[0].shape.type;
    double order;
    if (is_complex(type) || (is_float(type) && !how->total_order))
        order = complex_order(__builtin_complex(a.real, a.imaginary),
                              __builtin_complex(b.real, b.imaginary));
    else
        order = total_order(type, element_at(operation->in[0], position),
                            element_at(operation->in[1], position));
    switch (how->direction) {
    case TENON_EQ:
        return order == 0;
    case TENON_NE:
        return order != 0;
    case TENON_LT:
        return order < 0;
    case TENON_LE:
        return order <= 0;
    case TENON_GT:
        return order > 0;
    default:
        return order >= 0;
    }
}

static Number compute(const Operation *operation, int64_t position) {
    const tenon_node *node = operation->node;
    tenon_type type = operation->in[0].shape.type;
    Number in[3] = {0};
    for (int i = 0; i < node->operand_count; i++)
        in[i] = get_number(operation->host, type, element_at(operation->in[i], position));
    if (node->op == TENON_OP_CONVERT)
        return convert_number(operation->host, type, operation->out[0].shape.type, in[0]);
    if (node->op == TENON_OP_COMPARE)
        return (Number){.bits = compare(operation, position, in[0], in[1])};
    if (node->op == TENON_OP_IS_FINITE)
        return (Number){.bits = isfinite(in[0].real) != 0};
    if (node->op == TENON_OP_REAL || node->op == TENON_OP_IMAGINARY)
        return (Number){.real = node->op == TENON_OP_REAL ? in[0].real : in[0].imaginary};
    if (node->op == TENON_OP_COMPLEX)
        return (Number){.real = in[0].real, .imaginary = in[1].real};
    if (is_complex(type)) {
        double complex values[3];
        for (int i = 0; i < 3; i++)
            values[i] = __builtin_complex(in[i].real, in[i].imaginary);
        double complex out = compute_complex(node->op, type, values);
        return (Number){.real = creal(out), .imaginary = cimag(out)};
    }
    if (is_float(type))
        return (Number){.real = compute_real(node, in[0].real, in[1].real, in[2].real)};
    return (Number){.bits = compute_integer(node->op, type, in[0].bits, in[1].bits, in[2].bits)};
}

void run_elementwise(Operation *operation) {
    Tensor out = operation->out[0];
    int64_t count = tenon_shape_elements(out.shape);
    for (int64_t i = 0; i < count; i++) {
        if (operation->node->op == TENON_OP_SELECT)
            copy_element(out, i, operation->in[get_index(operation->in[0], i) ? 1 : 2], i);
        else
            set_number(operation->host, out.shape.type, element_at(out, i), compute(operation, i));
    }
}
