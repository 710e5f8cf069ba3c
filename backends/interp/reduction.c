// Operations that apply a body to elements.

#include "interp/interp.h"

void combine(const Frame *body, const Tensor *to, int64_t to_position, const Tensor *left,
             int64_t left_position, const Tensor *right, int64_t right_position) {
    int count = body->graph->result_count;
    for (int i = 0; i < count; i++) {
        copy_element(body->parameters[i], 0, left[i], left_position);
        copy_element(body->parameters[count + i], 0, right[i], right_position);
    }
    run_frame(body);
    for (int i = 0; i < count; i++)
        copy_element(to[i], to_position, body->results[i], 0);
}

static void copy_elements(int count, const Tensor *to, int64_t to_position, const Tensor *from,
                          int64_t from_position) {
    for (int i = 0; i < count; i++)
        copy_element(to[i], to_position, from[i], from_position);
}

void run_map(Operation *operation) {
    const Frame *body = operation->bodies[0];
    int64_t count = tenon_shape_elements(operation->out[0].shape);
    for (int64_t i = 0; i < count; i++) {
        copy_elements(operation->node->operand_count, body->parameters, 0, operation->in, i);
        run_frame(body);
        copy_element(operation->out[0], i, body->results[0], 0);
    }
}

// ---- Reduce ------------------------------------------------------------------------------------

typedef struct Reduction {
    const Operation *operation;
    const Tensor *partials; // one element for each level of the tree
    Index index;            // into the operands
} Reduction;

enum { MAX_TREE_DEPTH = 64 };

// Combines in order, but by halves: a running sum of many floats would be a poor reference.
static void reduce_range(Reduction *reduction, int level, int64_t first, int64_t count) {
    const Operation *operation = reduction->operation;
    const Tensor *partials = reduction->partials;
    if (count > 1) {
        reduce_range(reduction, level, first, count / 2);
        reduce_range(reduction, level + 1, first + count / 2, count - count / 2);
        combine(operation->bodies[0], partials, level, partials, level, partials, level + 1);
        return;
    }
    tenon_shape shape = operation->in[0].shape;
    for (int dim = shape.rank - 1; dim >= 0; dim--) {
        if (contains(operation->node->along->dimensions, dim)) {
            reduction->index.at[dim] = first % shape.dims[dim];
            first /= shape.dims[dim];
        }
    }
    copy_elements(operation->node->result_count, partials, level, operation->in,
                  position_of(&reduction->index, shape));
}

static Tensor *allocate_partials(const Operation *operation) {
    Tensor *partials = ALLOCATE(operation->heap, Tensor, operation->node->result_count);
    for (int i = 0; i < operation->node->result_count; i++) {
        partials[i] = operation->out[i];
        partials[i].data = (char *)ALLOCATE(operation->heap, uint64_t, MAX_TREE_DEPTH);
    }
    return partials;
}

void run_reduce(Operation *operation) {
    int arrays = operation->node->result_count;
    const Tensor *initial = operation->in + arrays;
    tenon_shape in = operation->in[0].shape;
    tenon_shape out = operation->out[0].shape;
    if (!operation->workspace)
        operation->workspace = allocate_partials(operation);
    Reduction reduction = {operation, operation->workspace, {{0}}};
    int64_t count = tenon_shape_elements(out);
    for (int64_t i = 0; i < count; i++) {
        if (tenon_shape_elements(in) == 0) {
            copy_elements(arrays, operation->out, i, initial, 0);
            continue;
        }
        Index kept = index_of(i, out.rank, out.dims);
        for (int dim = 0, next = 0; dim < in.rank; dim++)
            if (!contains(operation->node->along->dimensions, dim))
                reduction.index.at[dim] = kept.at[next++];
        reduce_range(&reduction, 0, 0, tenon_shape_elements(in) / count);
        combine(operation->bodies[0], operation->out, i, initial, 0, reduction.partials, 0);
    }
}

void run_reduce_prefix(Operation *operation) {
    const Tensor *initial = operation->in + operation->node->result_count;
    tenon_shape shape = operation->out[0].shape;
    int64_t dim = operation->node->along->dimensions.at[0];
    bool backward = operation->node->along->backward;
    int64_t count = tenon_shape_elements(shape);
    for (int64_t step = 0; step < count; step++) {
        int64_t i = backward ? count - 1 - step : step;
        Index before = index_of(i, shape.rank, shape.dims);
        before.at[dim] += backward ? 1 : -1;
        bool is_first = before.at[dim] < 0 || before.at[dim] == shape.dims[dim];
        const Tensor *so_far = is_first ? initial : operation->out;
        int64_t position = is_first ? 0 : position_of(&before, shape);
        combine(operation->bodies[0], operation->out, i, so_far, position, operation->in, i);
    }
}

// ---- Windows -----------------------------------------------------------------------------------

static int64_t window_elements(const tenon_window *window) {
    return tenon_shape_elements((tenon_shape){TENON_PRED, window->sizes.count, window->sizes.at});
}

// The position in the operand of one element of one window, or -1 in the padding.
static int64_t window_position(const tenon_window *window, tenon_shape operand, const Index *output,
                               int64_t element) {
    Index index = index_of(element, operand.rank, window->sizes.at);
    for (int dim = 0; dim < operand.rank; dim++)
        if (!window_reaches(window, dim, output->at[dim], index.at[dim], operand.dims[dim],
                            &index.at[dim]))
            return -1;
    return position_of(&index, operand);
}

void run_reduce_window(Operation *operation) {
    const tenon_window *window = operation->node->window;
    int arrays = operation->node->result_count;
    const Tensor *initial = operation->in + arrays;
    const Tensor *out = operation->out;
    int64_t count = tenon_shape_elements(out->shape);
    for (int64_t i = 0; i < count; i++) {
        Index output = index_of(i, out->shape.rank, out->shape.dims);
        copy_elements(arrays, out, i, initial, 0);
        for (int64_t k = 0; k < window_elements(window); k++) {
            int64_t position = window_position(window, operation->in[0].shape, &output, k);
            combine(operation->bodies[0], out, i, out, i, position < 0 ? initial : operation->in,
                    MAX(position, 0));
        }
    }
}

static bool prefers_first(const Frame *select, Tensor operand, int64_t first, int64_t second) {
    copy_element(select->parameters[0], 0, operand, first);
    copy_element(select->parameters[1], 0, operand, second);
    run_frame(select);
    return get_index(select->results[0], 0);
}

void run_select_and_scatter(Operation *operation) {
    const tenon_window *window = operation->node->window;
    Tensor operand = operation->in[0];
    const Tensor *source = &operation->in[1];
    const Tensor *out = operation->out;
    for (int64_t i = 0; i < tenon_shape_elements(out->shape); i++)
        copy_element(*out, i, operation->in[2], 0);
    for (int64_t i = 0; i < tenon_shape_elements(source->shape); i++) {
        Index output = index_of(i, source->shape.rank, source->shape.dims);
        int64_t chosen = -1;
        for (int64_t k = 0; k < window_elements(window); k++) {
            int64_t position = window_position(window, operand.shape, &output, k);
            if (position >= 0 &&
                (chosen < 0 || !prefers_first(operation->bodies[0], operand, chosen, position)))
                chosen = position;
        }
        if (chosen >= 0)
            combine(operation->bodies[1], out, chosen, out, chosen, source, i);
    }
}
