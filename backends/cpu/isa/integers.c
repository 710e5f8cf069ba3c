// The primitives on integers. Where the sign makes no difference there is only the unsigned one.

#include "cpu/isa/variant.h"

__extension__ typedef unsigned __int128 U128;
__extension__ typedef __int128 S128;

#define WIDTH(T) ((T)(8 * sizeof(T)))

static U64 power(U64 base, U64 exponent) {
    U64 result = 1;
    for (; exponent; exponent >>= 1, base *= base)
        result *= exponent & 1 ? base : 1;
    return result;
}

// Code, type, result type, expression. Multiplying by 1U keeps narrow types from becoming int.
#define ORDERED_PRIMITIVES(X, T, Wide)                      \
    X(TENON_OP_MAXIMUM, T, T, a > b ? a : b)                \
    X(TENON_OP_MINIMUM, T, T, a < b ? a : b)                \
    X(TENON_OP_MULTIPLY_HIGH, T, T, (Wide)a *b >> WIDTH(T)) \
    X(OP_LT, T, U8, a < b)                                  \
    X(OP_LE, T, U8, a <= b)

#define UNSIGNED_PRIMITIVES(X, T, Signed, Wide)                                          \
    ORDERED_PRIMITIVES(X, T, Wide)                                                       \
    X(TENON_OP_COPY, T, T, a)                                                            \
    X(TENON_OP_NEGATE, T, T, 0U - a)                                                     \
    X(TENON_OP_SIGN, T, T, a != 0)                                                       \
    X(TENON_OP_NOT, T, T, ~a)                                                            \
    X(TENON_OP_POPCOUNT, T, T, __builtin_popcountll(a))                                  \
    X(TENON_OP_LEADING_ZEROS, T, T, a ? __builtin_clzll(a) - (64 - WIDTH(T)) : WIDTH(T)) \
    X(TENON_OP_ADD, T, T, a + b)                                                         \
    X(TENON_OP_SUBTRACT, T, T, a - b)                                                    \
    X(TENON_OP_MULTIPLY, T, T, 1U * a * b)                                               \
    X(TENON_OP_DIVIDE, T, T, b ? a / b : (T)-1)                                          \
    X(TENON_OP_REMAINDER, T, T, b ? a % b : a)                                           \
    X(TENON_OP_POWER, T, T, power(a, b))                                                 \
    X(TENON_OP_AND, T, T, (a) & (b))                                                     \
    X(TENON_OP_OR, T, T, a | b)                                                          \
    X(TENON_OP_XOR, T, T, a ^ b)                                                         \
    X(TENON_OP_SHIFT_LEFT, T, T, (1U * a << b % WIDTH(T)) & -(T)(b < WIDTH(T)))          \
    X(TENON_OP_SHIFT_RIGHT, T, T, (a >> b % WIDTH(T)) & -(T)(b < WIDTH(T)))              \
    X(TENON_OP_SHIFT_SIGNED, T, T, (Signed)a >> MIN(b, WIDTH(T) - 1))                    \
    X(OP_EQ, T, U8, a == b)                                                              \
    X(OP_NE, T, U8, a != b)

#define SIGNED_PRIMITIVES(X, T, Unsigned, Wide)                                     \
    ORDERED_PRIMITIVES(X, T, Wide)                                                  \
    X(TENON_OP_ABS, T, T, a < 0 ? 0U - (Unsigned)a : (Unsigned)a)                   \
    X(TENON_OP_SIGN, T, T, (a > 0) - (a < 0))                                       \
    X(TENON_OP_DIVIDE, T, T, b == 0 ? -1 : b == -1 ? (T)(0U - (Unsigned)a) : a / b) \
    X(TENON_OP_REMAINDER, T, T, b == 0 ? a : b == -1 ? 0 : a % b)                   \
    X(TENON_OP_POWER, T, T, b < 0 && a != 1 && a != -1 ? 0 : power((U64)a, (U64)b))

// The amounts of a rotation are constants that add up to the width.
#define ALL_PRIMITIVES(X)                  \
    UNSIGNED_PRIMITIVES(X, U8, S8, U32)    \
    UNSIGNED_PRIMITIVES(X, U16, S16, U32)  \
    UNSIGNED_PRIMITIVES(X, U32, S32, U64)  \
    UNSIGNED_PRIMITIVES(X, U64, S64, U128) \
    SIGNED_PRIMITIVES(X, S8, U8, S32)      \
    SIGNED_PRIMITIVES(X, S16, U16, S32)    \
    SIGNED_PRIMITIVES(X, S32, U32, S64)    \
    SIGNED_PRIMITIVES(X, S64, U64, S128)   \
    X(OP_ROTATE_LEFT, U32, U32, a << b | a >> c)

#define DEFINE(code, T, Out, expression) DEFINE_PRIMITIVE(code##_##T, Out, T, T, expression)
ALL_PRIMITIVES(DEFINE)

#define ALL_WIDTHS(X) X(U8) X(U16) X(U32) X(U64)
#define DEFINE_SELECT(T) DEFINE_PRIMITIVE(select_##T, T, U8, T, a ? b : c)
ALL_WIDTHS(DEFINE_SELECT)

void IN_VARIANT(fill_integers)(Isa *isa) {
#define ENTER(code, T, Out, expression) isa->primitives[code][TENON_##T] = PRIMITIVE(code##_##T);
    ALL_PRIMITIVES(ENTER)
#define ENTER_SELECT(T) isa->primitives[TENON_OP_SELECT][TENON_##T] = PRIMITIVE(select_##T);
    ALL_WIDTHS(ENTER_SELECT)
}
