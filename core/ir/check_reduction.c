// The verifier's rules for operations that combine or order elements, mostly through a body.

#include "ir/check.h"

// N arrays, N initial values and a combiner. Returns the first array's shape.
static Shape require_reducible(const Check *check) {
    int count = MAX(check->node->result_count, 1);
    require_counts(check, 2 * count, count, 1);
    require_same_dims(check, 0, count);
    for (int i = 0; i < count; i++)
        require_operand(check, count + i, scalar_shape(operand_shape(check, i).type));
    require_combiner(check, 0, count);
    return operand_shape(check, 0);
}

static void require_results_with_dims(const Check *check, Ints dims) {
    for (int i = 0; i < check->node->result_count; i++)
        require_result(check, i, shape_of(operand_shape(check, i).type, dims));
}

static void require_one_dim(const Check *check, Shape shape) {
    require_length(check, "dimensions", check->node->along->dimensions, 1);
    require_dims(check, "dimensions", check->node->along->dimensions, shape.rank, 0);
}

static void check_map(const Check *check) {
    Node *node = check->node;
    require_counts(check, MAX(node->operand_count, 1), 1, 1);
    require_same_dims(check, 0, node->operand_count);
    Graph *body = node->bodies[0];
    bool fits = body->parameter_count == node->operand_count && body->result_count == 1 &&
                body->results[0]->shape.rank == 0;
    for (int i = 0; fits && i < node->operand_count; i++)
        fits = shape_equal(body->parameters[i]->shape, scalar_shape(operand_shape(check, i).type));
    REQUIRE(check, fits, "expected %s to take a scalar of each operand and return one", body->name);
    require_result(check, 0,
                   shape_with_type(operand_shape(check, 0), body->results[0]->shape.type));
}

static void check_reduce(const Check *check) {
    Shape operand = require_reducible(check);
    DimSet reduced =
        require_dims(check, "dimensions", check->node->along->dimensions, operand.rank, 0);
    int64_t dims[TENON_MAX_RANK];
    int rank = 0;
    for (int i = 0; i < operand.rank; i++)
        if (!(reduced & dim_bit(i)))
            dims[rank++] = operand.dims[i];
    require_results_with_dims(check, (Ints){rank, dims});
}

static void check_reduce_window(const Check *check) {
    Shape operand = require_reducible(check);
    int64_t dims[TENON_MAX_RANK];
    require_window(check, check->node->window, shape_dims(operand), dims);
    require_results_with_dims(check, (Ints){operand.rank, dims});
}

static void check_reduce_prefix(const Check *check) {
    Shape operand = require_reducible(check);
    require_one_dim(check, operand);
    require_results_with_dims(check, shape_dims(operand));
}

static void check_select_and_scatter(const Check *check) {
    require_counts(check, 3, 1, 2);
    Shape operand = operand_shape(check, 0);
    const tenon_window *window = check->node->window;
    int64_t dims[TENON_MAX_RANK];
    require_window(check, window, shape_dims(operand), dims);
    REQUIRE(check, ints_all(window->base_dilations, 1) && ints_all(window->window_dilations, 1),
            "expected a window with no dilation");
    require_operand(check, 1, (Shape){operand.type, operand.rank, dims});
    require_operand(check, 2, scalar_shape(operand.type));
    require_result(check, 0, operand);
    require_comparator(check, 0, 1);
    require_combiner(check, 1, 1);
}

static void check_sort(const Check *check) {
    int count = MAX(check->node->operand_count, 1);
    require_counts(check, count, count, 1);
    require_same_dims(check, 0, count);
    require_one_dim(check, operand_shape(check, 0));
    require_results_with_dims(check, shape_dims(operand_shape(check, 0)));
    require_comparator(check, 0, count);
}

static void check_top_k(const Check *check) {
    require_counts(check, 1, 2, 0);
    Shape operand = operand_shape(check, 0);
    REQUIRE(check, !type_is_complex(operand.type), "is not defined for complex numbers");
    int64_t k = check->node->top_k->k;
    REQUIRE(check, operand.rank > 0 && k >= 0 && k <= operand.dims[operand.rank - 1],
            "cannot take %" PRId64 " from the last dimension of %s", k, SHAPE_TEXT(operand));
    REQUIRE(check, operand.dims[operand.rank - 1] <= INT32_MAX, "its indices overflow s32");
    int64_t dims[TENON_MAX_RANK];
    for (int i = 0; i < operand.rank; i++)
        dims[i] = i + 1 < operand.rank ? operand.dims[i] : k;
    require_result(check, 0, (Shape){operand.type, operand.rank, dims});
    require_result(check, 1, (Shape){TENON_S32, operand.rank, dims});
}

void check_reduction(const Check *check) {
    static void (*const rules[])(const Check *) = {
        [TENON_OP_MAP] = check_map,
        [TENON_OP_REDUCE] = check_reduce,
        [TENON_OP_REDUCE_WINDOW] = check_reduce_window,
        [TENON_OP_REDUCE_PREFIX] = check_reduce_prefix,
        [TENON_OP_SELECT_AND_SCATTER] = check_select_and_scatter,
        [TENON_OP_SORT] = check_sort,
        [TENON_OP_TOP_K] = check_top_k,
    };
    rules[check->node->op](check);
}
