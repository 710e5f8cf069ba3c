// The importer's rules for operations that the IR lacks, and that are a formula of those it has.

#ifndef TENON_READ_MLIR_FORMULAS_H
#define TENON_READ_MLIR_FORMULAS_H

#include "read/mlir/import.h"

// formulas.c
Values import_imaginary_part(Import *import);
Values import_constant_like(Import *import);
Values import_is_infinite(Import *import);
Values import_is_negative_infinity(Import *import);
Values import_is_positive_infinity(Import *import);
Values import_square(Import *import);
Values import_atan(Import *import);
Values import_next_after(Import *import);
Values import_batch_norm_inference(Import *import);
Values import_batch_norm_training(Import *import);
Values import_batch_norm_gradient(Import *import);

// formulas_special.c
Values import_erfc(Import *import);
Values import_erf_inverse(Import *import);
Values import_log_gamma(Import *import);
Values import_digamma(Import *import);

// What formulas are written with. The nodes are verified afterwards, like any others.

// The first of `count` operands, which must hold floats.
Value *first_float_operand(const Import *import, int count);

static inline Value *number_like(Builder *builder, Value *model, double number) {
    Value *scalar = build_scalar(builder, model->shape.type, number);
    return build_splat(builder, scalar, shape_dims(model->shape));
}

static inline Value *apply(Builder *builder, tenon_op op, Value *x) {
    return build_op(builder, op, x->shape, NULL, 1, &x);
}

static inline Value *plus(Builder *builder, Value *x, Value *y) {
    return build_binary(builder, TENON_OP_ADD, x, y);
}

static inline Value *minus(Builder *builder, Value *x, Value *y) {
    return build_binary(builder, TENON_OP_SUBTRACT, x, y);
}

static inline Value *times(Builder *builder, Value *x, Value *y) {
    return build_binary(builder, TENON_OP_MULTIPLY, x, y);
}

static inline Value *over(Builder *builder, Value *x, Value *y) {
    return build_binary(builder, TENON_OP_DIVIDE, x, y);
}

static inline Value *plus_number(Builder *builder, Value *x, double number) {
    return plus(builder, x, number_like(builder, x, number));
}

static inline Value *times_number(Builder *builder, Value *x, double number) {
    return times(builder, x, number_like(builder, x, number));
}

static inline Value *number_over(Builder *builder, double number, Value *x) {
    return over(builder, number_like(builder, x, number), x);
}

static inline Value *compare_number(Builder *builder, Value *x, tenon_direction direction,
                                    double number) {
    return build_compare(builder, direction, x, number_like(builder, x, number));
}

#endif
