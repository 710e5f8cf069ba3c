// The primitives on f32 and f64 that need no library.

#include "cpu/isa/float_math.h"

// Adding just under a half, and not a half, keeps the float below 0.5 from going up.
#define ROUND_AWAY(T, f, a) \
    __builtin_trunc##f((a) + __builtin_copysign##f(T##_of_bits(bits_of_##T(0.5) - 1), a))

// The top bit is flipped, and for a negative number all the others too.
#define ORDER_KEY(T, Bits, a) \
    (bits_of_##T(a) ^ (-(bits_of_##T(a) >> (8 * sizeof(T) - 1)) | (Bits)1 << (8 * sizeof(T) - 1)))

// Code, type, result type, expression. `f` is the suffix of C's functions for the type.
#define FLOAT_PRIMITIVES(X, T, Bits, f)                                     \
    X(TENON_OP_ABS, T, T, __builtin_fabs##f(a))                             \
    X(TENON_OP_NEGATE, T, T, -a)                                            \
    X(TENON_OP_SIGN, T, T, a > 0 ? 1 : a < 0 ? -1 : a)                      \
    X(TENON_OP_FLOOR, T, T, __builtin_floor##f(a))                          \
    X(TENON_OP_CEIL, T, T, __builtin_ceil##f(a))                            \
    X(TENON_OP_ROUND_AWAY, T, T, ROUND_AWAY(T, f, a))                       \
    X(TENON_OP_ROUND_EVEN, T, T, __builtin_rint##f(a))                      \
    X(TENON_OP_SQRT, T, T, __builtin_sqrt##f(a))                            \
    X(TENON_OP_RSQRT, T, T, 1 / __builtin_sqrt##f(a))                       \
    X(TENON_OP_IS_FINITE, T, U8, __builtin_fabs##f(a) < __builtin_inf##f()) \
    X(TENON_OP_ADD, T, T, a + b)                                            \
    X(TENON_OP_SUBTRACT, T, T, a - b)                                       \
    X(TENON_OP_MULTIPLY, T, T, (a) * (b))                                   \
    X(TENON_OP_DIVIDE, T, T, a / b)                                         \
    X(TENON_OP_MAXIMUM, T, T, maximum_##T(a, b))                            \
    X(TENON_OP_MINIMUM, T, T, minimum_##T(a, b))                            \
    X(TENON_OP_FMA, T, T, __builtin_fma##f(a, b, c))                        \
    X(OP_EQ, T, U8, a == b)                                                 \
    X(OP_NE, T, U8, a != b)                                                 \
    X(OP_LT, T, U8, a < b)                                                  \
    X(OP_LE, T, U8, a <= b)                                                 \
    X(OP_MULTIPLY_ADD, T, T, FUSED_##T(a, b, c))                            \
    X(OP_MULTIPLY_SUBTRACT, T, T, FUSED_##T(a, b, -c))                      \
    X(OP_SUBTRACT_PRODUCT, T, T, FUSED_##T(-a, b, c))                       \
    X(OP_ORDER_KEY, T, Bits, ORDER_KEY(T, Bits, a))

#define ALL_PRIMITIVES(X)                 \
    FLOAT_PRIMITIVES(X, F32, U32, f)      \
    FLOAT_PRIMITIVES(X, F64, U64, )       \
    X(TENON_OP_EXP, F32, F32, exp_F32(a)) \
    X(TENON_OP_TANH, F32, F32, tanh_F32(a))

#define DEFINE(code, T, Out, expression) DEFINE_PRIMITIVE(code##_##T, Out, T, T, expression)
ALL_PRIMITIVES(DEFINE)

void IN_VARIANT(fill_floats)(Isa *isa) {
#define ENTER(code, T, Out, expression) isa->primitives[code][TENON_##T] = PRIMITIVE(code##_##T);
    ALL_PRIMITIVES(ENTER)
}
