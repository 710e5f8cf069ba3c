// Formulas: short arithmetic, the neighbours of floats, and batch normalisation.

#include "read/mlir/formulas.h"

#include <math.h>

Value *first_float_operand(const Import *import, int count) {
    require_operand_count(import, count);
    Value *first = import->operands.at[0];
    if (!type_is_float(first->shape.type))
        import_expected(import, "floats, found %s", SHAPE_TEXT(first->shape));
    return first;
}

Values import_conjugate(Import *import) {
    require_operand_count(import, 1);
    return one_value(import, conjugate(import->builder, import->operands.at[0]));
}

Values import_constant_like(Import *import) {
    Shape shape = shape_like_operand(import);
    uint64_t *element = NEW_ARRAY(import->arena, uint64_t, 2);
    if (type_is_inexact(shape.type))
        tenon_element_set(shape.type, element,
                          required_attribute(import, "value", MLIR_FLOAT)->real);
    else if (type_is_integer(shape.type))
        *element = (uint64_t)integer_attribute(import, "value");
    else
        *element = integer_attribute(import, "value") != 0;
    Value *scalar = build_constant(import->builder, scalar_shape(shape.type), element);
    return one_value(import, build_splat(import->builder, scalar, shape_dims(shape)));
}

static Values is_equal(const Import *import, Value *x, double value) {
    return one_value(import, is(import->builder, x, TENON_EQ, value));
}

Values import_is_infinite(Import *import) {
    Value *size = apply(import->builder, TENON_OP_ABS, first_float_operand(import, 1));
    return is_equal(import, size, INFINITY);
}

Values import_is_negative_infinity(Import *import) {
    return is_equal(import, first_float_operand(import, 1), -INFINITY);
}

Values import_is_positive_infinity(Import *import) {
    return is_equal(import, first_float_operand(import, 1), INFINITY);
}

Values import_square(Import *import) {
    require_operand_count(import, 1);
    Value *x = import->operands.at[0];
    return one_value(import, times(import->builder, x, x));
}

Values import_atan(Import *import) {
    Builder *builder = import->builder;
    require_operand_count(import, 1);
    Value *x = import->operands.at[0];
    return one_value(import, build_binary(builder, TENON_OP_ATAN2, x, number(builder, x, 1)));
}

// Floats of one sign are in the order of their bits. It all happens in integers, because a device
// may flush subnormals.
Values import_next_after(Import *import) {
    Builder *builder = import->builder;
    Value *x = first_float_operand(import, 2);
    Value *y = import->operands.at[1];
    int bytes = type_bytes(x->shape.type);
    tenon_type bits = unsigned_type_of(8 * bytes);
    Value *from = reinterpret(builder, x, bits);
    Value *to = reinterpret(builder, y, bits);
    Value *one = number(builder, from, 1);
    Value *sign = number(builder, from, (double)(UINT64_C(1) << (8 * bytes - 1)));
    Value *from_sign = build_binary(builder, TENON_OP_AND, from, sign);
    Value *to_sign = build_binary(builder, TENON_OP_AND, to, sign);

    Value *same_sign = build_compare(builder, TENON_EQ, from_sign, to_sign);
    Value *is_larger = build_compare(builder, TENON_GT, to, from);
    Value *grows = build_binary(builder, TENON_OP_AND, same_sign, is_larger);
    Value *next = build_select(builder, grows, plus(builder, from, one), minus(builder, from, one));

    Value *to_zero = build_compare(builder, TENON_EQ, to, to_sign);
    Value *after_zero = build_select(builder, to_zero, to, plus(builder, to_sign, one));
    next =
        build_select(builder, build_compare(builder, TENON_EQ, from, from_sign), after_zero, next);
    next = build_select(builder, build_compare(builder, TENON_EQ, from, to), to, next);
    next = reinterpret(builder, next, x->shape.type);
    next = build_select(builder, build_compare(builder, TENON_NE, y, y), y, next);
    return one_value(import,
                     build_select(builder, build_compare(builder, TENON_NE, x, x), x, next));
}

// A batch normalisation has one statistic for each feature, taken over all other dimensions.
typedef struct Batch {
    Builder *builder;
    Value *input;
    int feature;
    double epsilon;
} Batch;

static Batch batch_of(const Import *import, int operand_count) {
    Value *input = first_float_operand(import, operand_count);
    int64_t feature = integer_attribute(import, "feature_index");
    if (feature < 0 || feature >= input->shape.rank)
        import_expected(import, "a feature_index within %s", SHAPE_TEXT(input->shape));
    double epsilon = required_attribute(import, "epsilon", MLIR_FLOAT)->real;
    return (Batch){import->builder, input, (int)feature, epsilon};
}

static Value *spread(Batch batch, Value *statistic) {
    return build_broadcast(batch.builder, statistic, shape_dims(batch.input->shape),
                           ints_filled(batch.builder->arena, 1, batch.feature));
}

static Value *sum_by_feature(Batch batch, Value *x) {
    Arena *arena = batch.builder->arena;
    Shape shape = batch.input->shape;
    int64_t *others = NEW_ARRAY(arena, int64_t, shape.rank);
    for (int i = 0; i < shape.rank - 1; i++)
        others[i] = i + (i >= batch.feature);
    return build_reduce(batch.builder, TENON_OP_ADD, x, build_scalar(batch.builder, shape.type, 0),
                        (Ints){shape.rank - 1, others});
}

static Value *mean_of(Batch batch, Value *sum) {
    int64_t count = value_elements(batch.input) / MAX(batch.input->shape.dims[batch.feature], 1);
    return over(batch.builder, sum, number(batch.builder, sum, (double)count));
}

static Value *deviation(Batch batch, Value *variance) {
    return apply(batch.builder, TENON_OP_SQRT, offset(batch.builder, variance, batch.epsilon));
}

static Value *centre(Batch batch, Value *mean) {
    return minus(batch.builder, batch.input, spread(batch, mean));
}

static Value *normalise(Batch batch, Value *centred, Value *variance, Value *scale, Value *shift) {
    Builder *builder = batch.builder;
    Value *standard = over(builder, centred, spread(batch, deviation(batch, variance)));
    return plus(builder, times(builder, standard, spread(batch, scale)), spread(batch, shift));
}

// The operands are the input, scale, offset, mean and variance.
Values import_batch_norm_inference(Import *import) {
    Batch batch = batch_of(import, 5);
    Value *const *in = import->operands.at;
    return one_value(import, normalise(batch, centre(batch, in[3]), in[4], in[1], in[2]));
}

// The operands are the input, scale and offset.
Values import_batch_norm_training(Import *import) {
    Batch batch = batch_of(import, 3);
    Value *const *in = import->operands.at;
    Value *mean = mean_of(batch, sum_by_feature(batch, batch.input));
    Value *centred = centre(batch, mean);
    Value *variance = mean_of(batch, sum_by_feature(batch, times(batch.builder, centred, centred)));
    Value *results[] = {normalise(batch, centred, variance, in[1], in[2]), mean, variance};
    return (Values){3, COPY_ARRAY(import->arena, Value *, results, 3)};
}

// The operands are the input, scale, mean, variance, and the gradient of the output. The results
// are the gradients of the input, scale and offset.
Values import_batch_norm_gradient(Import *import) {
    Builder *builder = import->builder;
    Batch batch = batch_of(import, 5);
    Value *const *in = import->operands.at;
    Value *width = deviation(batch, in[3]);
    Value *centred = centre(batch, in[2]);
    Value *standard = over(builder, centred, spread(batch, width));
    Value *of_offset = sum_by_feature(batch, in[4]);
    Value *of_scale = sum_by_feature(batch, times(builder, in[4], standard));
    Value *rest = minus(builder, in[4], spread(batch, mean_of(batch, of_offset)));
    rest = minus(builder, rest, times(builder, standard, spread(batch, mean_of(batch, of_scale))));
    Value *of_input = times(builder, rest, spread(batch, over(builder, in[1], width)));
    Value *results[] = {of_input, of_scale, of_offset};
    return (Values){3, COPY_ARRAY(import->arena, Value *, results, 3)};
}
