// Short ways to build arithmetic on arrays.

#include "ir/formula.h"

Value *number(Builder *b, Value *like, double value) {
    return build_splat(b, build_scalar(b, like->shape.type, value), shape_dims(like->shape));
}

Value *bit_pattern(Builder *b, Value *like, uint64_t bits) {
    uint64_t *literal = NEW(b->arena, uint64_t);
    element_set_bits(like->shape.type, literal, bits);
    Value *scalar = build_constant(b, scalar_shape(like->shape.type), literal);
    return build_splat(b, scalar, shape_dims(like->shape));
}

Value *apply(Builder *b, tenon_op op, Value *x) {
    if (op == TENON_OP_REAL && !type_is_complex(x->shape.type))
        return x;
    Shape shape = x->shape;
    if (op == TENON_OP_ABS || op == TENON_OP_REAL || op == TENON_OP_IMAGINARY)
        shape.type = tenon_type_of_part(shape.type);
    if (op == TENON_OP_IS_FINITE)
        shape.type = TENON_PRED;
    return build_op(b, op, shape, NULL, 1, &x);
}

Value *reinterpret(Builder *b, Value *x, tenon_type type) {
    if (x->shape.type == type)
        return x;
    return build_op(b, TENON_OP_BITCAST, shape_with_type(x->shape, type), NULL, 1, &x);
}

Value *make_complex(Builder *b, Value *real, Value *imaginary) {
    Shape shape = shape_with_type(real->shape, complex_type_of(real->shape.type));
    return build_op(b, TENON_OP_COMPLEX, shape, NULL, 2, (Value *[]){real, imaginary});
}

Value *conjugate(Builder *b, Value *x) {
    if (!type_is_complex(x->shape.type))
        return x;
    return make_complex(b, apply(b, TENON_OP_REAL, x), negated(b, apply(b, TENON_OP_IMAGINARY, x)));
}

Value *copy_sign(Builder *b, Value *magnitude, Value *sign) {
    int bits = type_bits(sign->shape.type);
    uint64_t sign_bit = UINT64_C(1) << (bits - 1);
    tenon_type integer = unsigned_type_of(bits);
    Value *low = with_bits(b, TENON_OP_AND, reinterpret(b, magnitude, integer), sign_bit - 1);
    Value *high = with_bits(b, TENON_OP_AND, reinterpret(b, sign, integer), sign_bit);
    return reinterpret(b, either(b, low, high), sign->shape.type);
}
