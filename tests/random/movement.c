// Random operations that move elements.

#include "random/generator.h"

static int64_t *new_ints(Generator *generator, int count) {
    return NEW_ARRAY(generator->arena, int64_t, count);
}

void make_broadcast(Generator *generator) {
    Value *value = any_value(generator);
    int rank = value->shape.rank + (int)between(generator->random, 0, 2);
    int64_t *dims = new_ints(generator, rank);
    Ints mapping = {value->shape.rank, random_order(generator, rank).at};
    for (int i = 0; i < rank; i++)
        dims[i] = random_extent(generator);
    for (int i = 0; i < mapping.count; i++)
        if (value->shape.dims[i] != 1)
            dims[mapping.at[i]] = value->shape.dims[i];
    if (is_too_large(generator, (Ints){rank, dims}))
        return;
    offer(generator, build_broadcast(&generator->builder, value, (Ints){rank, dims}, mapping),
          false);
}

void make_reshape(Generator *generator) {
    Value *value = any_value(generator);
    int rank = (int)between(generator->random, 1, 4);
    int64_t *dims = new_ints(generator, rank);
    int64_t rest = value_elements(value);
    for (int i = 0; i < rank - 1; i++) {
        for (dims[i] = random_extent(generator); dims[i] == 0 || rest % dims[i] != 0;)
            dims[i] = dims[i] ? dims[i] - 1 : 1;
        rest /= dims[i];
    }
    dims[rank - 1] = rest;
    offer(generator, build_reshape(&generator->builder, value, (Ints){rank, dims}), false);
}

void make_transpose(Generator *generator) {
    Value *value = any_value(generator);
    Ints order = random_order(generator, value->shape.rank);
    if (one_in(generator->random, 3)) {
        order.count = (int)between(generator->random, 0, order.count);
        offer(generator,
              build_op(&generator->builder, TENON_OP_REVERSE, value->shape,
                       along_dims(generator->arena, order), 1, &value),
              false);
    } else {
        offer(generator, build_transpose(&generator->builder, value, order), false);
    }
}

// The dimensions of a window that fits in the shape.
static Ints smaller_dims(Generator *generator, Shape shape) {
    int64_t *dims = COPY_ARRAY(generator->arena, int64_t, shape.dims, shape.rank);
    for (int i = 0; i < shape.rank; i++)
        if (dims[i] > 0 && one_in(generator->random, 2))
            dims[i] = one_in(generator->random, 3)
                          ? 1
                          : between(generator->random, !one_in(generator->random, 30), dims[i]);
    return (Ints){shape.rank, dims};
}

void make_slice(Generator *generator) {
    Value *value = any_value(generator);
    Shape shape = value->shape;
    Ints dims = smaller_dims(generator, shape);
    int64_t *starts = new_ints(generator, shape.rank);
    int64_t *strides = new_ints(generator, shape.rank);
    for (int i = 0; i < shape.rank; i++) {
        strides[i] = between(generator->random, 1,
                             dims.at[i] > 1 ? (shape.dims[i] - 1) / (dims.at[i] - 1) : 3);
        starts[i] = between(generator->random, 0,
                            shape.dims[i] - (dims.at[i] ? (dims.at[i] - 1) * strides[i] + 1 : 0));
    }
    const tenon_slice *slice =
        KEEP(generator->arena, tenon_slice, {shape.rank, starts}, {shape.rank, strides});
    offer(
        generator,
        build_op(&generator->builder, TENON_OP_SLICE, shape_of(shape.type, dims), slice, 1, &value),
        false);
}

void make_pad(Generator *generator) {
    Value *value = any_value(generator);
    int rank = value->shape.rank;
    int64_t *low = new_ints(generator, rank);
    int64_t *high = new_ints(generator, rank);
    int64_t *interior = new_ints(generator, rank);
    for (int i = 0; i < rank; i++) {
        if (one_in(generator->random, 2))
            continue;
        interior[i] = one_in(generator->random, 3) ? between(generator->random, 1, 2) : 0;
        low[i] = between(generator->random, -2, 3);
        high[i] = between(generator->random, -2, 3);
        high[i] = MAX(high[i], -low[i] - value->shape.dims[i]);
    }
    Value *filler = value_of(generator, scalar_shape(value->shape.type));
    offer(generator,
          build_pad(&generator->builder, value, filler,
                    (tenon_padding){{rank, low}, {rank, high}, {rank, interior}}),
          false);
}

void make_concatenate(Generator *generator) {
    Value *pieces[4] = {any_value(generator)};
    Shape shape = pieces[0]->shape;
    if (shape.rank == 0)
        return;
    int64_t dim = between(generator->random, 0, shape.rank - 1);
    int count = (int)between(generator->random, 1, COUNT_OF(pieces));
    int64_t *total = COPY_ARRAY(generator->arena, int64_t, shape.dims, shape.rank);
    for (int i = 1; i < count; i++) {
        int64_t *dims = COPY_ARRAY(generator->arena, int64_t, shape.dims, shape.rank);
        dims[dim] = one_in(generator->random, 2) ? dims[dim] : between(generator->random, 0, 3);
        total[dim] += dims[dim];
        pieces[i] = value_of(generator, (Shape){shape.type, shape.rank, dims});
    }
    offer(generator,
          build_op(&generator->builder, TENON_OP_CONCATENATE,
                   (Shape){shape.type, shape.rank, total},
                   along_dims(generator->arena, INTS(generator->arena, dim)), count, pieces),
          false);
}

static void add_starts(Generator *generator, Value **starts, Shape shape) {
    for (int i = 0; i < shape.rank; i++)
        starts[i] = random_indices(generator, (Ints){0}, shape.dims[i]);
}

static Value *random_window_of(Generator *generator, Value *value, Ints dims) {
    Value *operands[1 + TENON_MAX_RANK] = {value};
    add_starts(generator, operands + 1, value->shape);
    return build_op(&generator->builder, TENON_OP_DYNAMIC_SLICE, shape_of(value->shape.type, dims),
                    NULL, 1 + dims.count, operands);
}

void make_dynamic_slice(Generator *generator) {
    Value *value = any_value(generator);
    offer(generator, random_window_of(generator, value, smaller_dims(generator, value->shape)),
          false);
}

// Often with a part of the array itself, which must be read before it is overwritten.
void make_update_slice(Generator *generator) {
    Value *operands[2 + TENON_MAX_RANK] = {any_value(generator)};
    Shape shape = operands[0]->shape;
    Ints dims = smaller_dims(generator, shape);
    operands[1] = one_in(generator->random, 2) ? random_window_of(generator, operands[0], dims)
                                               : value_of(generator, shape_of(shape.type, dims));
    add_starts(generator, operands + 2, shape);
    offer(
        generator,
        build_op(&generator->builder, TENON_OP_UPDATE_SLICE, shape, NULL, 2 + shape.rank, operands),
        false);
}

// ---- Gather and scatter ------------------------------------------------------------------------

typedef VECTOR(int64_t) List;

static Ints as_ints(List list) {
    return (Ints){list.count, list.at};
}

typedef struct Indexed {
    tenon_indexing *indexing;
    List window; // its sizes, but for the dimensions that it leaves out
    List batch;  // the indices' dimensions, but for the index vector
} Indexed;

static Indexed choose_indexing(Generator *generator, Shape operand) {
    Arena *arena = generator->arena;
    Random *random = generator->random;
    int64_t *sizes = (int64_t *)smaller_dims(generator, operand).at;
    Indexed indexed = {NEW(arena, tenon_indexing)};
    List collapsed = {0};
    List operand_batch = {0};
    List index_batch = {0};
    for (int dim = 0; dim < operand.rank; dim++) {
        if (one_in(random, 3))
            PUSH(arena, indexed.batch, between(random, 1, 9));
        if (one_in(random, 6)) {
            PUSH(arena, operand_batch, dim);
            PUSH(arena, index_batch, indexed.batch.count);
            PUSH(arena, indexed.batch, operand.dims[dim]);
        } else if (one_in(random, 2)) {
            PUSH(arena, collapsed, dim);
        } else {
            PUSH(arena, indexed.window, sizes[dim]);
            continue;
        }
        sizes[dim] = MIN(operand.dims[dim], 1);
    }
    List mapped = {0};
    Ints order = random_order(generator, operand.rank);
    for (int i = 0; i < operand.rank; i++)
        if (ints_find(as_ints(operand_batch), order.at[i]) < 0 && !one_in(random, 3))
            PUSH(arena, mapped, order.at[i]);
    int64_t vector_dim = between(random, 0, indexed.batch.count);
    for (int i = 0; i < index_batch.count; i++)
        index_batch.at[i] += index_batch.at[i] >= vector_dim;
    *indexed.indexing = (tenon_indexing){{0},
                                         as_ints(collapsed),
                                         as_ints(mapped),
                                         as_ints(operand_batch),
                                         as_ints(index_batch),
                                         vector_dim,
                                         {operand.rank, sizes}};
    return indexed;
}

// Shuffles the window's dimensions in among the batch's.
static Ints arrange_windows(Generator *generator, const Indexed *indexed) {
    List dims = {0};
    List window_dims = {0};
    for (int w = 0, b = 0; w < indexed->window.count || b < indexed->batch.count;) {
        bool is_window = b == indexed->batch.count ||
                         (w < indexed->window.count && one_in(generator->random, 3));
        if (is_window)
            PUSH(generator->arena, window_dims, dims.count);
        PUSH(generator->arena, dims, is_window ? indexed->window.at[w++] : indexed->batch.at[b++]);
    }
    indexed->indexing->window_dims = as_ints(window_dims);
    return as_ints(dims);
}

static Value *make_indices(Generator *generator, const Indexed *indexed, Shape operand) {
    const tenon_indexing *indexing = indexed->indexing;
    List dims = {0};
    for (int i = 0; i <= indexed->batch.count; i++) {
        bool may_be_implicit = i == indexed->batch.count && indexing->indexed_dims.count == 1;
        if (i == indexing->index_vector_dim && !(may_be_implicit && one_in(generator->random, 2)))
            PUSH(generator->arena, dims, indexing->indexed_dims.count);
        if (i < indexed->batch.count)
            PUSH(generator->arena, dims, indexed->batch.at[i]);
    }
    int64_t most =
        indexing->indexed_dims.count ? operand.dims[indexing->indexed_dims.at[0]] / 2 : 0;
    return random_indices(generator, as_ints(dims), most);
}

static Graph *replacing_combiner(Generator *generator, tenon_type type) {
    Builder body = builder_start(generator->arena, "replace");
    build_parameter(&body, scalar_shape(type));
    Value *update = build_parameter(&body, scalar_shape(type));
    return builder_finish(&body, &update, 1);
}

void make_gather_or_scatter(Generator *generator) {
    Value *operand = any_value(generator);
    tenon_type type = operand->shape.type;
    Indexed indexed = choose_indexing(generator, operand->shape);
    Shape windows = shape_of(type, arrange_windows(generator, &indexed));
    if (is_too_large(generator, shape_dims(windows)) ||
        is_too_large(generator, as_ints(indexed.batch)))
        return;
    Value *indices = make_indices(generator, &indexed, operand->shape);
    if (one_in(generator->random, 2)) {
        offer(generator,
              build_op(&generator->builder, TENON_OP_GATHER, windows, indexed.indexing, 2,
                       (Value *[]){operand, indices}),
              false);
        return;
    }
    bool replaces = one_in(generator->random, 3);
    Graph *combiner = (replaces ? replacing_combiner : random_commuting_combiner)(generator, type);
    Value *operands[] = {operand, indices, value_of(generator, windows)};
    offer_node(generator,
               (tenon_node){TENON_OP_SCATTER, 3, 1, 1, operands, .bodies = &combiner,
                            .indexing = indexed.indexing},
               &operand->shape, !replaces);
}
