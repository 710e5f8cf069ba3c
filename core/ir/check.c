// What the verifier's rules are written with.

#include "ir/check.h"

void check_fail(const Check *check, const char *format, ...) {
    tenon_error cause;
    va_list arguments;
    va_start(arguments, format);
    error_set_list(&cause, TENON_INVALID, format, arguments);
    va_end(arguments);
    const tenon_origin *origin = check->node->origin;
    arena_fail(check->arena, TENON_INVALID, "%s:%d:%d: %s: %s", check->file, origin->line,
               origin->column, op_name(check->node->op), cause.message);
}

void require_counts(const Check *check, int operands, int results, int bodies) {
    Node *node = check->node;
    REQUIRE(check, node->operand_count == operands, "expected %d operands, found %d", operands,
            node->operand_count);
    REQUIRE(check, node->result_count == results, "expected %d results, found %d", results,
            node->result_count);
    REQUIRE(check, node->body_count == bodies, "expected %d computations, found %d", bodies,
            node->body_count);
}

void require_operand(const Check *check, int position, Shape expected) {
    Shape found = operand_shape(check, position);
    REQUIRE(check, shape_equal(found, expected), "expected operand %d to be %s, found %s", position,
            SHAPE_TEXT(expected), SHAPE_TEXT(found));
}

bool is_inferring(const Check *check, int position) {
    return check->infers && shape_is_open(result_shape(check, position));
}

void offer_dims(const Check *check, int position, Ints dims) {
    Shape result = result_shape(check, position);
    if (!is_inferring(check, position) || dims.count != result.rank)
        return;
    int64_t *sizes = (int64_t *)result.dims;
    for (int i = 0; i < result.rank; i++)
        if (sizes[i] == TENON_UNKNOWN_SIZE)
            sizes[i] = dims.at[i];
    REQUIRE(check, !shape_problem(result), "result %d cannot be made: %s", position,
            shape_problem(result));
}

void require_result(const Check *check, int position, Shape expected) {
    offer_dims(check, position, shape_dims(expected));
    Shape found = result_shape(check, position);
    REQUIRE(check, shape_equal(found, expected), "expected result %d to be %s, found %s", position,
            SHAPE_TEXT(expected), SHAPE_TEXT(found));
}

void require_length(const Check *check, const char *what, Ints list, int length) {
    REQUIRE(check, list.count == length, "expected %d entries in the %s, found %d", length, what,
            list.count);
}

DimSet require_dims(const Check *check, const char *what, Ints dims, int rank, DimSet taken) {
    for (int i = 0; i < dims.count; i++) {
        int64_t dim = dims.at[i];
        REQUIRE(check, dim >= 0 && dim < rank,
                "expected the %s to be below rank %d, found %" PRId64, what, rank, dim);
        REQUIRE(check, !(taken & dim_bit(dim)), "dimension %" PRId64 " in the %s is used twice",
                dim, what);
        taken |= dim_bit(dim);
    }
    return taken;
}

void require_same_dims(const Check *check, int first, int count) {
    for (int i = first + 1; i < first + count; i++)
        require_operand(check, i,
                        shape_with_type(operand_shape(check, first), operand_shape(check, i).type));
}

static void require_scalar(const Check *check, Graph *body, Value *value, tenon_type type) {
    REQUIRE(check, shape_equal(value->shape, scalar_shape(type)),
            "expected %s[] in the signature of %s, found %s", type_name(type), body->name,
            SHAPE_TEXT(value->shape));
}

static void require_signature_size(const Check *check, Graph *body, int parameters, int results) {
    REQUIRE(check, body->parameter_count == parameters && body->result_count == results,
            "expected %s to take %d scalars and return %d", body->name, parameters, results);
}

void require_combiner(const Check *check, int body, int count) {
    Graph *combiner = check->node->bodies[body];
    require_signature_size(check, combiner, 2 * count, count);
    for (int i = 0; i < count; i++) {
        tenon_type type = operand_shape(check, i).type;
        require_scalar(check, combiner, combiner->parameters[i], type);
        require_scalar(check, combiner, combiner->parameters[count + i], type);
        require_scalar(check, combiner, combiner->results[i], type);
    }
}

void require_comparator(const Check *check, int body, int count) {
    Graph *comparator = check->node->bodies[body];
    require_signature_size(check, comparator, 2 * count, 1);
    for (int i = 0; i < 2 * count; i++)
        require_scalar(check, comparator, comparator->parameters[i],
                       operand_shape(check, i / 2).type);
    require_scalar(check, comparator, comparator->results[0], TENON_PRED);
}

void require_window(const Check *check, const tenon_window *window, Ints dims, int64_t *out_dims) {
    const Ints lists[] = {window->sizes,   window->strides,        window->low,
                          window->high,    window->base_dilations, window->window_dilations,
                          window->reversed};
    for (int i = 0; i < COUNT_OF(lists); i++)
        require_length(check, "window", lists[i], dims.count);
    int64_t elements = 1;
    int64_t least_size = check->node->op == TENON_OP_CONVOLUTION ? 0 : 1;
    for (int i = 0; i < dims.count; i++) {
        REQUIRE(check,
                window->sizes.at[i] >= least_size && window->strides.at[i] > 0 &&
                    window->base_dilations.at[i] > 0 && window->window_dilations.at[i] > 0,
                "expected the window's sizes, strides and dilations to be positive");
        out_dims[i] = window_output_extent(window, i, dims.at[i]);
        REQUIRE(check, !__builtin_mul_overflow(elements, window->sizes.at[i], &elements),
                "the window's size overflows");
        REQUIRE(check, out_dims[i] >= 0, "the size of dilated dimension %d overflows", i);
    }
}
