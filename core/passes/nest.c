// The loops that compute each operation.

#include "passes/nest.h"

#include "ir/builder.h"

bool has_scalar_bodies(Node *node) {
    for (int i = 0; i < node->body_count; i++)
        if (!is_scalar_graph(node->bodies[i]))
            return false;
    return true;
}

bool is_narrow_float(tenon_type type) {
    return type_is_float(type) && type_bytes(type) < 4;
}

bool has_loop_form(Node *node) {
    switch (node->op) {
    case TENON_OP_CONCATENATE:
    case TENON_OP_PAD:
    case TENON_OP_UPDATE_SLICE:
    case TENON_OP_BITCAST:
        return true;
    case TENON_OP_SCATTER:
    case TENON_OP_REDUCE:
    case TENON_OP_REDUCE_PREFIX:
        return has_scalar_bodies(node);
    case TENON_OP_REDUCE_WINDOW:
        return has_scalar_bodies(node) && !window_has_padding(node->window);
    case TENON_OP_CONVOLUTION:
        return !is_narrow_float(node->results[0]->shape.type) && !window_has_padding(node->window);
    case TENON_OP_DOT:
        return !is_narrow_float(node->results[0]->shape.type);
    default:
        return is_elementwise(node) || is_view(node);
    }
}

// ---- Drafts ------------------------------------------------------------------------------------

enum { MAX_DRAFT_RANK = 2 * TENON_MAX_RANK + 1 };

// A nest's axes as they are found: in any order, and some of extent 1.
typedef struct Axes {
    int count;
    int64_t extents[MAX_DRAFT_RANK];
    bool inner[MAX_DRAFT_RANK];
    int64_t first[MAX_DRAFT_RANK], second[MAX_DRAFT_RANK], store[MAX_DRAFT_RANK]; // strides
} Axes;

static void add_axis(Axes *axes, int64_t extent, int64_t first, int64_t second, int64_t store) {
    int axis = axes->count++;
    axes->extents[axis] = extent;
    axes->first[axis] = first;
    axes->second[axis] = second;
    axes->store[axis] = store;
    axes->inner[axis] = false;
}

static void add_inner_axis(Axes *axes, int64_t extent, int64_t first, int64_t second) {
    add_axis(axes, extent, first, second, 0);
    axes->inner[axes->count - 1] = true;
}

static void axes_of_shape(Axes *axes, Shape shape) {
    axes->count = 0;
    for (int dim = 0; dim < shape.rank; dim++)
        add_axis(axes, shape.dims[dim], 0, 0, 0);
}

// One number for each axis that stays, the outer axes first.
static Ints arrange(Arena *arena, const Axes *axes, const int64_t *numbers) {
    int64_t arranged[MAX_DRAFT_RANK];
    int count = 0;
    for (int inner = 0; inner < 2; inner++)
        for (int axis = 0; axis < axes->count; axis++)
            if (axes->inner[axis] == inner && axes->extents[axis] != 1)
                arranged[count++] = numbers[axis];
    return ints_copy(arena, arranged, count);
}

static Map arrange_map(Arena *arena, const Axes *axes, Map map) {
    map.strides = arrange(arena, axes, map.strides).at;
    if (map.lookup_count > 0) {
        Lookup *lookups = COPY_ARRAY(arena, Lookup, map.lookups, map.lookup_count);
        for (int i = 0; i < map.lookup_count; i++)
            lookups[i].strides = arrange(arena, axes, lookups[i].strides).at;
        map.lookups = lookups;
    }
    return map;
}

// A nest that reads all its inputs through `load`.
static Nest make_nest(Arena *arena, tenon_loop_kind kind, const Axes *axes, Value *const *inputs,
                      int count, Map load, Map store) {
    Nest nest = {.kind = kind,
                 .extents = arrange(arena, axes, axes->extents),
                 .input_count = count,
                 .inputs = NEW_ARRAY(arena, Input, count),
                 .store = arrange_map(arena, axes, store)};
    if (nest.extents.count > TENON_MAX_LOOP_RANK)
        arena_fail(arena, TENON_UNSUPPORTED, "a loop has more than %d axes", TENON_MAX_LOOP_RANK);
    for (int axis = 0; axis < axes->count; axis++)
        nest.inner_rank += axes->inner[axis] && axes->extents[axis] != 1;
    load = arrange_map(arena, axes, load);
    for (int i = 0; i < count; i++)
        nest.inputs[i] = (Input){.value = inputs[i], .map = load};
    return nest;
}

static Nests one_nest(Arena *arena, Nest nest, Value *const *targets) {
    return (Nests){COPY_ARRAY(arena, Nest, &nest, 1), 1, targets};
}

// ---- Moving elements ---------------------------------------------------------------------------

static Nest move_nest(Arena *arena, Value *input, Shape box, Map load, Map store) {
    Axes axes;
    axes_of_shape(&axes, box);
    return make_nest(arena, TENON_LOOP_MAP, &axes, &input, 1, load, store);
}

static Nest whole_nest(Arena *arena, Value *input, Map store) {
    return move_nest(arena, input, input->shape, dense_map(arena, input->shape), store);
}

Nest fill_nest(Arena *arena, Value *scalar, Shape shape) {
    static const int64_t still[TENON_MAX_RANK];
    return move_nest(arena, scalar, shape, (Map){.strides = still}, dense_map(arena, shape));
}

static Nests concatenate_nests(Arena *arena, Node *node) {
    int64_t dim = node->along->dimensions.at[0];
    Map store = dense_map(arena, node->results[0]->shape);
    Nest *nests = NEW_ARRAY(arena, Nest, node->operand_count);
    for (int i = 0; i < node->operand_count; i++) {
        nests[i] = whole_nest(arena, node->operands[i], store);
        store.offset += node->operands[i]->shape.dims[dim] * store.strides[dim];
    }
    return (Nests){nests, node->operand_count, NULL};
}

// A fill, and then what negative padding has left of the operand.
static Nests pad_nests(Arena *arena, Node *node) {
    Shape operand = node->operands[0]->shape;
    Shape result = node->results[0]->shape;
    Nest *nests = NEW_ARRAY(arena, Nest, 2);
    nests[0] = fill_nest(arena, node->operands[1], result);
    Map load = dense_map(arena, operand);
    int64_t strides[TENON_MAX_RANK];
    int64_t kept[TENON_MAX_RANK];
    shape_strides(result, strides);
    Map store = {.strides = strides};
    for (int dim = 0; dim < operand.rank; dim++) {
        int64_t step = node->padding->interior.at[dim] + 1;
        int64_t low = node->padding->low.at[dim];
        int64_t first = divide_up(MAX(-low, 0), step);
        kept[dim] = MIN(operand.dims[dim], divide_up(MAX(result.dims[dim] - low, 0), step)) - first;
        if (kept[dim] <= 0)
            return (Nests){nests, 1, NULL};
        load.offset += first * load.strides[dim];
        store.offset += (low + first * step) * strides[dim];
        strides[dim] *= kept[dim] > 1 ? step : 0;
    }
    nests[1] =
        move_nest(arena, node->operands[0], (Shape){operand.type, operand.rank, kept}, load, store);
    return (Nests){nests, 2, NULL};
}

static Nest reinterpret_nest(Arena *arena, Node *node) {
    Shape result = node->results[0]->shape;
    Map dense = dense_map(arena, result);
    Nest nest = move_nest(arena, node->operands[0], result, dense, dense);
    nest.inputs[0].reinterpreted = result.type;
    return nest;
}

static Nest update_nest(Arena *arena, Node *node) {
    Value *update = node->operands[1];
    return whole_nest(
        arena, update,
        dynamic_window_map(arena, node->operands[0]->shape, update->shape, node->operands + 2));
}

// The axes along which two points of a scatter might meet: those that run through the indices and,
// if there are any, those that run along a dimension that an index moves the window in.
static void mark_colliding_axes(Axes *axes, const tenon_indexing *indexing, int operand_rank) {
    bool any = false;
    for (int axis = 0, index_dim = 0; axis < axes->count && !indexing->unique; axis++) {
        if (ints_find(indexing->window_dims, axis) >= 0)
            continue;
        index_dim += index_dim == indexing->index_vector_dim;
        axes->inner[axis] = ints_find(indexing->index_batch, index_dim++) < 0;
        any |= axes->inner[axis] && axes->extents[axis] > 1;
    }
    DimSet absent = ints_set(indexing->collapsed_dims) | ints_set(indexing->operand_batch);
    for (int dim = 0, next = 0; any && dim < operand_rank; dim++)
        if (!(absent & dim_bit(dim)))
            axes->inner[indexing->window_dims.at[next++]] =
                ints_find(indexing->indexed_dims, dim) >= 0;
}

static Nest scatter_nest(Arena *arena, Node *node) {
    int count = node->result_count;
    Shape operand = node->operands[0]->shape;
    Value *const *updates = node->operands + count + 1;
    Shape windows = updates[0]->shape;
    Axes axes;
    axes_of_shape(&axes, windows);
    mark_colliding_axes(&axes, node->indexing, operand.rank);
    Map store = indexed_map(arena, node->indexing, operand, node->operands[count], windows, true);
    Nest nest = make_nest(arena, TENON_LOOP_SCATTER, &axes, updates, count,
                          dense_map(arena, windows), store);
    nest.combiner = node->bodies[0];
    return nest;
}

// ---- Reductions --------------------------------------------------------------------------------

static Nest reduction_nest(Arena *arena, tenon_loop_kind kind, Node *node, const Axes *axes,
                           int64_t offset) {
    Nest nest = make_nest(arena, kind, axes, node->operands, node->result_count,
                          (Map){.offset = offset, .strides = axes->first},
                          (Map){.offset = offset, .strides = axes->store});
    nest.initial = node->operands + node->result_count;
    nest.combiner = node->bodies[0];
    return nest;
}

static Nest reduce_nest(Arena *arena, Node *node) {
    Shape operand = node->operands[0]->shape;
    const int64_t *from = dense_map(arena, operand).strides;
    const int64_t *to = dense_map(arena, node->results[0]->shape).strides;
    Axes axes = {0};
    for (int dim = 0; dim < operand.rank; dim++) {
        if (ints_find(node->along->dimensions, dim) >= 0)
            add_inner_axis(&axes, operand.dims[dim], from[dim], 0);
        else
            add_axis(&axes, operand.dims[dim], from[dim], 0, *to++);
    }
    return reduction_nest(arena, TENON_LOOP_REDUCE, node, &axes, 0);
}

// A step along an axis of extent 1 is never taken, and working it out might overflow.
static int64_t step_of(int64_t extent, int64_t steps, int64_t stride) {
    return extent > 1 ? steps * stride : 0;
}

static Nest window_nest(Arena *arena, Node *node) {
    const tenon_window *window = node->window;
    Shape result = node->results[0]->shape;
    const int64_t *from = dense_map(arena, node->operands[0]->shape).strides;
    const int64_t *to = dense_map(arena, result).strides;
    Axes axes = {0};
    for (int dim = 0; dim < result.rank; dim++) {
        int64_t size = window->sizes.at[dim];
        add_axis(&axes, result.dims[dim],
                 step_of(result.dims[dim], window->strides.at[dim], from[dim]), 0, to[dim]);
        add_inner_axis(&axes, size, step_of(size, window->window_dilations.at[dim], from[dim]), 0);
    }
    Nest nest = reduction_nest(arena, TENON_LOOP_REDUCE, node, &axes, 0);
    nest.in_sequence = tenon_simple_combiner(nest.combiner) == TENON_NO_OP;
    return nest;
}

static Nest prefix_nest(Arena *arena, Node *node) {
    Shape shape = node->operands[0]->shape;
    const int64_t *strides = dense_map(arena, shape).strides;
    int64_t along = node->along->dimensions.at[0];
    bool backward = node->along->backward;
    Axes axes = {0};
    for (int dim = 0; dim < shape.rank; dim++) {
        int64_t stride = dim == along && backward ? -strides[dim] : strides[dim];
        add_axis(&axes, shape.dims[dim], stride, 0, stride);
    }
    axes.inner[along] = true;
    int64_t start = backward ? (shape.dims[along] - 1) * strides[along] : 0;
    return reduction_nest(arena, TENON_LOOP_PREFIX, node, &axes, start);
}

// ---- Contractions ------------------------------------------------------------------------------

static Nest contraction_nest(Arena *arena, Node *node, const Axes *axes, int64_t second_offset) {
    Nest nest = make_nest(arena, TENON_LOOP_CONTRACT, axes, node->operands, 2,
                          (Map){.strides = axes->first}, (Map){.strides = axes->store});
    nest.inputs[1].map =
        arrange_map(arena, axes, (Map){.offset = second_offset, .strides = axes->second});
    nest.combiner = build_combiner(arena, TENON_OP_ADD, node->results[0]->shape.type);
    return nest;
}

static Nest dot_nest(Arena *arena, Node *node) {
    const tenon_dot *dot = node->dot;
    Shape lhs = node->operands[0]->shape;
    Shape rhs = node->operands[1]->shape;
    const int64_t *left = dense_map(arena, lhs).strides;
    const int64_t *right = dense_map(arena, rhs).strides;
    const int64_t *to = dense_map(arena, node->results[0]->shape).strides;
    Axes axes = {0};
    for (int i = 0; i < dot->lhs_batch.count; i++)
        add_axis(&axes, lhs.dims[dot->lhs_batch.at[i]], left[dot->lhs_batch.at[i]],
                 right[dot->rhs_batch.at[i]], *to++);
    for (int dim = 0; dim < lhs.rank; dim++)
        if (ints_find(dot->lhs_batch, dim) < 0 && ints_find(dot->lhs_contracting, dim) < 0)
            add_axis(&axes, lhs.dims[dim], left[dim], 0, *to++);
    for (int dim = 0; dim < rhs.rank; dim++)
        if (ints_find(dot->rhs_batch, dim) < 0 && ints_find(dot->rhs_contracting, dim) < 0)
            add_axis(&axes, rhs.dims[dim], 0, right[dim], *to++);
    for (int i = 0; i < dot->lhs_contracting.count; i++)
        add_inner_axis(&axes, lhs.dims[dot->lhs_contracting.at[i]],
                       left[dot->lhs_contracting.at[i]], right[dot->rhs_contracting.at[i]]);
    return contraction_nest(arena, node, &axes, 0);
}

// An array's sizes and strides in a convolution's order: the two named dimensions, then space.
typedef struct Labelled {
    int64_t sizes[TENON_MAX_RANK], strides[TENON_MAX_RANK];
} Labelled;

static Labelled by_labels(Shape shape, Ints labels) {
    Labelled labelled = {0};
    int64_t strides[TENON_MAX_RANK];
    shape_strides(shape, strides);
    for (int i = 0; i < labels.count; i++) {
        labelled.sizes[i] = shape.dims[labels.at[i]];
        labelled.strides[i] = strides[labels.at[i]];
    }
    return labelled;
}

// With no padding, a convolution is a contraction whose view of the input overlaps itself.
static Nest convolution_nest(Arena *arena, Node *node) {
    const tenon_convolution *conv = node->convolution;
    Labelled in = by_labels(node->operands[0]->shape, conv->input_dims);
    Labelled kernel = by_labels(node->operands[1]->shape, conv->kernel_dims);
    Labelled out = by_labels(node->results[0]->shape, conv->output_dims);
    Axes axes = {0};
    add_axis(&axes, out.sizes[0], in.strides[0], 0, out.strides[0]);
    int64_t kernel_offset = 0;
    for (int i = 2; i < conv->input_dims.count; i++) {
        const tenon_window *window = &conv->window;
        add_axis(&axes, out.sizes[i],
                 step_of(out.sizes[i], window->strides.at[i - 2], in.strides[i]), 0,
                 out.strides[i]);
        bool reversed = window->reversed.at[i - 2];
        kernel_offset += reversed ? (kernel.sizes[i] - 1) * kernel.strides[i] : 0;
        add_inner_axis(&axes, kernel.sizes[i],
                       step_of(kernel.sizes[i], window->window_dilations.at[i - 2], in.strides[i]),
                       reversed ? -kernel.strides[i] : kernel.strides[i]);
    }
    int64_t groups = conv->feature_groups * conv->batch_groups;
    int64_t features = out.sizes[1] / groups;
    int64_t group_step =
        conv->batch_groups > 1 ? out.sizes[0] * in.strides[0] : kernel.sizes[1] * in.strides[1];
    add_axis(&axes, groups, group_step, features * kernel.strides[0], features * out.strides[1]);
    add_axis(&axes, features, 0, kernel.strides[0], out.strides[1]);
    add_inner_axis(&axes, kernel.sizes[1], in.strides[1], kernel.strides[1]);
    return contraction_nest(arena, node, &axes, kernel_offset);
}

Nests nests_of(Arena *arena, Node *node) {
    Value *result = node->results[0];
    if (is_elementwise(node) || is_view(node))
        return one_nest(arena, whole_nest(arena, result, dense_map(arena, result->shape)), NULL);
    if (node->op == TENON_OP_CONCATENATE)
        return concatenate_nests(arena, node);
    if (node->op == TENON_OP_PAD)
        return pad_nests(arena, node);
    static Nest (*const makers[])(Arena *, Node *) = {
        [TENON_OP_BITCAST] = reinterpret_nest,
        [TENON_OP_UPDATE_SLICE] = update_nest,
        [TENON_OP_SCATTER] = scatter_nest,
        [TENON_OP_REDUCE] = reduce_nest,
        [TENON_OP_REDUCE_WINDOW] = window_nest,
        [TENON_OP_REDUCE_PREFIX] = prefix_nest,
        [TENON_OP_DOT] = dot_nest,
        [TENON_OP_CONVOLUTION] = convolution_nest,
    };
    return one_nest(arena, makers[node->op](arena, node),
                    updated_operand_count(node) ? node->operands : NULL);
}
