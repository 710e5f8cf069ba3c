// The verifier's rules for operations that make or move elements by fixed amounts.

#include "ir/check.h"

static void check_iota(const Check *check) {
    Ints dims = check->node->along->dimensions;
    require_length(check, "iota_dimension", dims, 1);
    require_dims(check, "iota_dimension", dims, result_shape(check, 0).rank, 0);
}

static void check_broadcast(const Check *check) {
    Shape operand = operand_shape(check, 0);
    Shape result = result_shape(check, 0);
    Ints mapping = check->node->along->dimensions;
    require_length(check, "dimensions", mapping, operand.rank);
    require_dims(check, "dimensions", mapping, result.rank, 0);
    require_result(check, 0, shape_with_type(result, operand.type));
    for (int i = 0; i < operand.rank; i++)
        REQUIRE(check, operand.dims[i] == 1 || operand.dims[i] == result.dims[mapping.at[i]],
                "dimension %d of %s does not fit dimension %" PRId64 " of %s", i,
                SHAPE_TEXT(operand), mapping.at[i], SHAPE_TEXT(result));
}

static void check_reshape(const Check *check) {
    Shape operand = operand_shape(check, 0);
    Shape result = result_shape(check, 0);
    REQUIRE(check,
            operand.type == result.type &&
                tenon_shape_elements(operand) == tenon_shape_elements(result),
            "the elements of %s do not make %s", SHAPE_TEXT(operand), SHAPE_TEXT(result));
}

static void check_transpose(const Check *check) {
    Shape operand = operand_shape(check, 0);
    Ints order = check->node->along->dimensions;
    require_length(check, "dimensions", order, operand.rank);
    require_dims(check, "dimensions", order, operand.rank, 0);
    int64_t dims[TENON_MAX_RANK];
    for (int i = 0; i < operand.rank; i++)
        dims[i] = operand.dims[order.at[i]];
    require_result(check, 0, (Shape){operand.type, operand.rank, dims});
}

static void check_reverse(const Check *check) {
    Shape operand = operand_shape(check, 0);
    require_dims(check, "dimensions", check->node->along->dimensions, operand.rank, 0);
    require_result(check, 0, operand);
}

static void check_slice(const Check *check) {
    Shape operand = operand_shape(check, 0);
    Shape result = result_shape(check, 0);
    const tenon_slice *slice = check->node->slice;
    require_length(check, "slice", slice->starts, operand.rank);
    require_length(check, "slice", slice->strides, operand.rank);
    REQUIRE(check, result.type == operand.type && result.rank == operand.rank,
            "%s is no slice of %s", SHAPE_TEXT(result), SHAPE_TEXT(operand));
    for (int i = 0; i < operand.rank; i++) {
        int64_t room = operand.dims[i] - slice->starts.at[i];
        REQUIRE(check,
                slice->starts.at[i] >= 0 && room >= 0 && slice->strides.at[i] > 0 &&
                    result.dims[i] <= divide_up(room, slice->strides.at[i]),
                "dimension %d of the slice lies outside %s", i, SHAPE_TEXT(operand));
    }
}

static void check_concatenate(const Check *check) {
    Node *node = check->node;
    REQUIRE(check, node->operand_count > 0, "expected at least one operand");
    Shape first = operand_shape(check, 0);
    require_length(check, "dimensions", node->along->dimensions, 1);
    require_dims(check, "dimensions", node->along->dimensions, first.rank, 0);
    int64_t joined = node->along->dimensions.at[0];
    int64_t dims[TENON_MAX_RANK];
    for (int i = 0; i < first.rank; i++)
        dims[i] = first.dims[i];
    Shape expected = {first.type, first.rank, dims};
    int64_t total = 0;
    for (int i = 0; i < node->operand_count; i++) {
        Shape operand = operand_shape(check, i);
        dims[joined] = operand.rank == first.rank ? operand.dims[joined] : 0;
        require_operand(check, i, expected);
        total += dims[joined];
        REQUIRE(check, total <= MAX_ARRAY_BYTES, "the result's size overflows");
    }
    dims[joined] = total;
    require_result(check, 0, expected);
}

static void check_pad(const Check *check) {
    Shape operand = operand_shape(check, 0);
    const tenon_padding *padding = check->node->padding;
    require_operand(check, 1, scalar_shape(operand.type));
    require_length(check, "padding", padding->low, operand.rank);
    require_length(check, "padding", padding->high, operand.rank);
    require_length(check, "padding", padding->interior, operand.rank);
    int64_t dims[TENON_MAX_RANK];
    for (int i = 0; i < operand.rank; i++) {
        int64_t gaps = MAX(operand.dims[i] - 1, 0);
        int64_t interior = padding->interior.at[i];
        REQUIRE(check, interior >= 0 && interior <= MAX_ARRAY_BYTES / MAX(gaps, 1),
                "the interior padding of dimension %d is negative or overflows", i);
        dims[i] = padding->low.at[i] + operand.dims[i] + gaps * interior + padding->high.at[i];
    }
    require_result(check, 0, (Shape){operand.type, operand.rank, dims});
}

void check_movement(const Check *check) {
    Node *node = check->node;
    int operands = tenon_op_describe(node->op)->operand_count;
    require_counts(check, operands < 0 ? node->operand_count : operands, 1, 0);
    static void (*const rules[])(const Check *) = {
        [TENON_OP_IOTA] = check_iota,       [TENON_OP_BROADCAST] = check_broadcast,
        [TENON_OP_RESHAPE] = check_reshape, [TENON_OP_TRANSPOSE] = check_transpose,
        [TENON_OP_REVERSE] = check_reverse, [TENON_OP_SLICE] = check_slice,
        [TENON_OP_PAD] = check_pad,         [TENON_OP_CONCATENATE] = check_concatenate,
    };
    if (node->op != TENON_OP_CONSTANT)
        rules[node->op](check);
}
