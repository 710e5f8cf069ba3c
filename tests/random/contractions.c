// Random dots and convolutions.

#include "random/generator.h"

// Narrow floats would round their sums.
static tenon_type result_type(Generator *generator, tenon_type operand) {
    if (type_is_inexact(operand))
        return type_bytes(operand) < 4 ? TENON_F32 : operand;
    return type_bytes(operand) == 1 && one_in(generator->random, 2) ? TENON_S32 : operand;
}

void make_dot(Generator *generator) {
    Arena *arena = generator->arena;
    Random *random = generator->random;
    Value *lhs = any_value(generator);
    int contracted =
        (int)between(random, lhs->shape.rank > 0 && !one_in(random, 10), MIN(lhs->shape.rank, 2));
    int batched = one_in(random, 2) ? (int)between(random, 0, lhs->shape.rank - contracted) : 0;
    int shared = batched + contracted;
    int rank = shared + (int)between(random, !one_in(random, 5), 2);
    const int64_t *left = random_order(generator, lhs->shape.rank).at;
    const int64_t *right = random_order(generator, rank).at;
    int64_t *rhs_dims = NEW_ARRAY(arena, int64_t, rank);
    for (int i = 0; i < rank; i++)
        rhs_dims[right[i]] = i < shared ? lhs->shape.dims[left[i]] : random_extent(generator);

    VECTOR(int64_t) dims = {0};
    for (int i = 0; i < batched; i++)
        PUSH(arena, dims, lhs->shape.dims[left[i]]);
    for (int dim = 0; dim < lhs->shape.rank; dim++)
        if (ints_find((Ints){shared, left}, dim) < 0)
            PUSH(arena, dims, lhs->shape.dims[dim]);
    for (int dim = 0; dim < rank; dim++)
        if (ints_find((Ints){shared, right}, dim) < 0)
            PUSH(arena, dims, rhs_dims[dim]);
    if (is_too_large(generator, (Ints){dims.count, dims.at}) ||
        is_too_large(generator, (Ints){rank, rhs_dims}))
        return;
    Value *operands[] = {lhs, value_of(generator, (Shape){lhs->shape.type, rank, rhs_dims})};
    const tenon_dot *dot = KEEP(arena, tenon_dot, {batched, left}, {batched, right},
                                {contracted, left + batched}, {contracted, right + batched});
    Shape shape = {result_type(generator, lhs->shape.type), dims.count, dims.at};
    Value *product = build_op(&generator->builder, TENON_OP_DOT, shape, dot, 2, operands);
    if (one_in(random, 3))
        product =
            build_transpose(&generator->builder, product, random_order(generator, shape.rank));
    offer(generator, product, true);
}

static int64_t random_divisor(Generator *generator, int64_t number) {
    int64_t divisor = between(generator->random, 1, MAX(number, 1));
    while (number % divisor != 0)
        divisor--;
    return divisor;
}

void make_convolution(Generator *generator) {
    Arena *arena = generator->arena;
    Value *input = any_value(generator);
    int rank = input->shape.rank;
    if (rank < 2)
        return;
    tenon_convolution *conv =
        KEEP(arena, tenon_convolution, .feature_groups = 1, .batch_groups = 1);
    conv->input_dims = random_order(generator, rank);
    conv->kernel_dims = random_order(generator, rank);
    conv->output_dims = random_order(generator, rank);
    int64_t sizes[TENON_MAX_RANK] = {0};
    for (int i = 0; i < rank; i++)
        sizes[i] = input->shape.dims[conv->input_dims.at[i]];
    if (one_in(generator->random, 3))
        conv->feature_groups = random_divisor(generator, sizes[1]);
    else if (one_in(generator->random, 4))
        conv->batch_groups = random_divisor(generator, sizes[0]);
    int64_t slid[TENON_MAX_RANK];
    conv->window = *random_window(generator, (Ints){rank - 2, sizes + 2}, true, slid);

    int64_t groups = conv->feature_groups * conv->batch_groups;
    int64_t features =
        groups * (groups > 1 ? between(generator->random, 1, 3) : random_extent(generator));
    int64_t *kernel = NEW_ARRAY(arena, int64_t, rank);
    int64_t *output = NEW_ARRAY(arena, int64_t, rank);
    for (int i = 0; i < rank; i++) {
        kernel[conv->kernel_dims.at[i]] = i == 0   ? features
                                          : i == 1 ? sizes[1] / conv->feature_groups
                                                   : conv->window.sizes.at[i - 2];
        output[conv->output_dims.at[i]] = i == 0   ? sizes[0] / conv->batch_groups
                                          : i == 1 ? features
                                                   : slid[i - 2];
        if (i >= 2)
            ((int64_t *)conv->window.reversed.at)[i - 2] = one_in(generator->random, 4);
    }
    if (is_too_large(generator, (Ints){rank, kernel}) ||
        is_too_large(generator, (Ints){rank, output}))
        return;
    Value *operands[] = {input, value_of(generator, (Shape){input->shape.type, rank, kernel})};
    Shape shape = {result_type(generator, input->shape.type), rank, output};
    offer(generator, build_op(&generator->builder, TENON_OP_CONVOLUTION, shape, conv, 2, operands),
          true);
}
