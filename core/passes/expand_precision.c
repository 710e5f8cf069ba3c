// Reduce-precision as integer arithmetic on a float's bits.

#include "passes/expand.h"

static Value *constant_like(Builder *builder, Value *like, uint64_t bits) {
    uint64_t *literal = COPY_ARRAY(builder->arena, uint64_t, &bits, 1);
    Value *scalar = build_constant(builder, scalar_shape(like->shape.type), literal);
    return build_splat(builder, scalar, shape_dims(like->shape));
}

static Value *with_constant(Builder *builder, tenon_op op, Value *value, uint64_t bits) {
    return build_binary(builder, op, value, constant_like(builder, value, bits));
}

// To nearest, and of two that are as near, to the even one.
static Value *round_off(Builder *builder, Value *bits, int64_t dropped) {
    uint64_t unit = UINT64_C(1) << dropped;
    Value *is_odd = with_constant(builder, TENON_OP_AND,
                                  with_constant(builder, TENON_OP_SHIFT_RIGHT, bits, dropped), 1);
    Value *bias = with_constant(builder, TENON_OP_ADD, is_odd, unit / 2 - 1);
    return with_constant(builder, TENON_OP_AND, build_binary(builder, TENON_OP_ADD, bits, bias),
                         ~(unit - 1));
}

Value *expand_reduce_precision(Builder *builder, Node *node) {
    Value *operand = node->operands[0];
    Shape shape = operand->shape;
    int size = type_bytes(shape.type);
    int exponent_bits = tenon_type_describe(shape.type)->exponent_bits;
    int mantissa_bits = 8 * size - 1 - exponent_bits;
    uint64_t sign = UINT64_C(1) << (8 * size - 1);
    uint64_t infinity = sign - (UINT64_C(1) << mantissa_bits);
    tenon_type integer = size == 2 ? TENON_U16 : size == 4 ? TENON_U32 : TENON_U64;

    Value *bits =
        build_op(builder, TENON_OP_BITCAST, shape_with_type(shape, integer), NULL, 1, &operand);
    Value *magnitude = with_constant(builder, TENON_OP_AND, bits, sign - 1);
    Value *is_nan =
        build_compare(builder, TENON_GT, magnitude, constant_like(builder, bits, infinity));
    if (node->precision->mantissa_bits < mantissa_bits)
        magnitude = round_off(builder, magnitude, mantissa_bits - node->precision->mantissa_bits);
    if (node->precision->exponent_bits < exponent_bits) {
        uint64_t bias = (UINT64_C(1) << exponent_bits) / 2 - 1;
        uint64_t reach = (UINT64_C(1) << node->precision->exponent_bits) / 2 - 1;
        Value *too_large =
            build_compare(builder, TENON_GE, magnitude,
                          constant_like(builder, bits, (bias + reach + 1) << mantissa_bits));
        Value *too_small =
            build_compare(builder, TENON_LT, magnitude,
                          constant_like(builder, bits, (bias - reach + 1) << mantissa_bits));
        magnitude =
            build_select(builder, too_large, constant_like(builder, bits, infinity), magnitude);
        magnitude = build_select(builder, too_small, constant_like(builder, bits, 0), magnitude);
    }
    Value *reduced = build_binary(builder, TENON_OP_OR, magnitude,
                                  with_constant(builder, TENON_OP_AND, bits, sign));
    reduced = build_select(builder, is_nan, bits, reduced);
    return build_op(builder, TENON_OP_BITCAST, shape, NULL, 1, &reduced);
}
