// Elementwise operations on complex numbers, as the C library has them.

#include <math.h>

#include "interp/interp.h"

static double real_order(double a, double b) {
    return a == b ? 0 : a < b ? -1 : a > b ? 1 : NAN;
}

double complex_order(double complex a, double complex b) {
    return creal(a) == creal(b) ? real_order(cimag(a), cimag(b)) : real_order(creal(a), creal(b));
}

static double complex extreme(int side, double complex a, double complex b) {
    return isnan(creal(a)) || isnan(cimag(a)) || side * complex_order(a, b) >= 0 ? a : b;
}

double complex complex_product(double complex a, double complex b, bool in_f32) {
    double products[] = {creal(a) * creal(b), cimag(a) * cimag(b), creal(a) * cimag(b),
                         cimag(a) * creal(b)};
    for (int i = 0; in_f32 && i < COUNT_OF(products); i++)
        products[i] = (float)products[i];
    return __builtin_complex(products[0] - products[1], products[2] + products[3]);
}

static double complex exponential_less_one(double complex z) {
    long double half_sine = sinl(cimag(z) / 2);
    long double real = expm1l(creal(z)) * cosl(cimag(z)) - 2 * half_sine * half_sine;
    return __builtin_complex((double)real, cimag(cexp(z)));
}

static double complex logarithm_of_successor(double complex z) {
    long double x = creal(z);
    long double y = cimag(z);
    double complex general = (double complex)clogl(__builtin_complex(1 + x, y));
    double near = (double)(log1pl(x * (2 + x) + y * y) / 2);
    return __builtin_complex(cabs(z) < 0.5 ? near : creal(general), cimag(general));
}

static double complex power(double complex base, double complex exponent) {
    if (exponent == 0 || base == 1)
        return 1;
    return base == 0 && creal(exponent) > 0 ? 0 : (double complex)cpowl(base, exponent);
}

static double complex arc_tangent(long double complex y, long double complex x) {
    if (cimagl(x) == 0 && creall(x) > 0)
        return (double complex)catanl(y / creall(x));
    long double complex sum = __builtin_complex(creall(x) - cimagl(y), cimagl(x) + creall(y));
    long double complex length =
        csqrtl(sum * __builtin_complex(creall(x) + cimagl(y), cimagl(x) - creall(y)));
    // Dividing by a real number keeps the sign of a zero, which picks the side of the cut.
    long double complex turn = clogl(cimagl(length) == 0 ? sum / creall(length) : sum / length);
    return __builtin_complex((double)cimagl(turn), (double)-creall(turn));
}

double complex compute_complex(tenon_op op, tenon_type type, const double complex *in) {
    static double complex (*const functions[])(double complex) = {
        [TENON_OP_SQRT] = csqrt,
        [TENON_OP_EXP] = cexp,
        [TENON_OP_EXPM1] = exponential_less_one,
        [TENON_OP_LOG] = clog,
        [TENON_OP_LOG1P] = logarithm_of_successor,
        [TENON_OP_SIN] = csin,
        [TENON_OP_COS] = ccos,
        [TENON_OP_TAN] = ctan,
        [TENON_OP_ASIN] = casin,
        [TENON_OP_ACOS] = cacos,
        [TENON_OP_SINH] = csinh,
        [TENON_OP_COSH] = ccosh,
        [TENON_OP_TANH] = ctanh,
        [TENON_OP_ASINH] = casinh,
        [TENON_OP_ACOSH] = cacosh,
        [TENON_OP_ATANH] = catanh,
    };
    double complex z = in[0];
    switch (op) {
    case TENON_OP_ABS:
        return cabs(z);
    case TENON_OP_NEGATE:
        return -z;
    case TENON_OP_SIGN:
        return z == 0 ? z : z / cabs(z);
    case TENON_OP_RSQRT:
        return 1 / csqrt(z);
    case TENON_OP_CBRT:
        return cbrt(cabs(z)) * cexp(I * (carg(z) / 3));
    case TENON_OP_EXP2:
        return (double complex)cexpl(z * M_LN2l);
    case TENON_OP_LOG2:
        return (double complex)(clogl(z) / M_LN2l);
    case TENON_OP_LOGISTIC:
        return 1 / (1 + cexp(-z));
    case TENON_OP_ADD:
        return z + in[1];
    case TENON_OP_SUBTRACT:
        return z - in[1];
    case TENON_OP_MULTIPLY:
        return complex_product(z, in[1], type == TENON_C64);
    case TENON_OP_DIVIDE:
        return z / in[1];
    case TENON_OP_POWER:
        return power(z, in[1]);
    case TENON_OP_ATAN2:
        return arc_tangent(z, in[1]);
    case TENON_OP_MAXIMUM:
    case TENON_OP_MINIMUM:
        return extreme(op == TENON_OP_MAXIMUM ? 1 : -1, z, in[1]);
    case TENON_OP_CLAMP:
        return extreme(-1, extreme(1, in[1], z), in[2]);
    default:
        return functions[op](z);
    }
}
