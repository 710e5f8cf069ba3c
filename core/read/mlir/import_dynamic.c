// The importer: operations that take their sizes as operands. Once those are known, each is a
// static operation, whose rule does the rest.

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "read/mlir/import.h"

static Ints require_known(const Import *import, Value *value, const char *what) {
    if (type_is_inexact(value->shape.type))
        import_expected(import, "integers as its %s, found %s", what, SHAPE_TEXT(value->shape));
    if (!is_known_small(value))
        import_fail(import, TENON_UNSUPPORTED,
                    "%.200s: its %s must follow from the shapes of the program's inputs",
                    operation_label(import), what);
    return known_integers(import, value);
}

static Value *take_last_operand(Import *import) {
    if (import->operands.count == 0)
        import_expected(import, "more operands");
    return import->operands.at[--import->operands.count];
}

// The last operand becomes the attribute of that name.
static void take_attribute(Import *import, const char *name) {
    Arena *arena = import->arena;
    Value *operand = take_last_operand(import);
    Ints integers = require_known(import, operand, name);
    MlirList list = {0};
    for (int i = 0; i < integers.count; i++)
        PUSH(arena, list, mlir_integer(arena, integers.at[i]));
    bool is_scalar = operand->shape.rank == 0 && list.count == 1;
    PUSH(arena, import->resolved,
         (MlirEntry){name, is_scalar ? list.at[0] : mlir_list(arena, list)});
}

static Values import_as(Import *import, const char *name) {
    return apply_rule(import, find_rule(import->importer, name));
}

// A declared shape with no unknown size is trusted, if the operand is known only at run time.
static void apply_shape_operand(Import *import, int position, Value *shape) {
    if (position < 0 || position >= import->shapes.count)
        import_expected(import, "a result for each operand that is a shape");
    if (is_known_small(shape) || shape_is_open(import->shapes.at[position]))
        resolve_result(import, position, require_known(import, shape, "shape"));
}

static void take_result_shape(Import *import) {
    apply_shape_operand(import, import->shapes.count - 1, take_last_operand(import));
}

Values import_with_result_shape(Import *import) {
    take_result_shape(import);
    return add_plain_node(import);
}

void take_shape_operands(Import *import) {
    if (!mlir_attribute(import->source, "indices_of_shape_operands"))
        return;
    Ints indices = list_attribute(import, "indices_of_shape_operands");
    if (indices.count != import->shapes.count)
        import_expected(import, "a shape operand for each of %d results, found %d",
                        import->shapes.count, indices.count);
    for (int i = 0; i < indices.count; i++) {
        if (indices.at[i] < 0 || indices.at[i] >= import->operands.count)
            import_expected(import, "indices_of_shape_operands below %d", import->operands.count);
        apply_shape_operand(import, i, import->operands.at[indices.at[i]]);
    }
    ValueVector others = {0};
    for (int i = 0; i < import->operands.count; i++)
        if (ints_find(indices, i) < 0)
            PUSH(import->arena, others, import->operands.at[i]);
    import->operands = (Values){others.count, others.at};
}

Values import_dynamic_convolution(Import *import) {
    take_attribute(import, "padding");
    return import_as(import, "stablehlo.convolution");
}

Values import_dynamic_gather(Import *import) {
    take_attribute(import, "slice_sizes");
    return import_as(import, "stablehlo.gather");
}

Values import_dynamic_pad(Import *import) {
    take_attribute(import, "interior_padding");
    take_attribute(import, "edge_padding_high");
    take_attribute(import, "edge_padding_low");
    return import_as(import, "stablehlo.pad");
}

Values import_dynamic_random_bits(Import *import) {
    take_result_shape(import);
    return import_as(import, "stablehlo.rng_bit_generator");
}

Values import_dynamic_reduce_window(Import *import) {
    take_attribute(import, "padding");
    take_attribute(import, "window_dilations");
    take_attribute(import, "base_dilations");
    take_attribute(import, "window_strides");
    take_attribute(import, "window_dimensions");
    return import_as(import, "stablehlo.reduce_window");
}

Values import_dynamic_top_k(Import *import) {
    take_attribute(import, "k");
    return import_as(import, "chlo.top_k");
}

Values import_dynamic_approximate_top_k(Import *import) {
    take_attribute(import, "top_k");
    return import_as(import, "@ApproxTopK");
}

// What is added to the starts to make the limits, if that is how they were made. Otherwise NULL.
static Value *known_difference(Value *limits, Value *starts) {
    for (int i = 0; i < 2 && is_op(limits, TENON_OP_ADD); i++)
        if (limits->node->operands[i] == starts && is_known_small(limits->node->operands[!i]))
            return limits->node->operands[!i];
    return NULL;
}

// How far a slice reaches along each dimension, from a start that is known only at run time.
static Ints find_spans(const Import *import, Value *starts, Value *limits, Ints strides) {
    Value *difference = known_difference(limits, starts);
    if (difference)
        return known_integers(import, difference);
    Shape result = import_shape(import);
    if (result.rank != strides.count)
        import_expected(import, "a result of rank %d, found %s", strides.count, SHAPE_TEXT(result));
    int64_t *spans = NEW_ARRAY(import->arena, int64_t, result.rank);
    for (int i = 0; i < result.rank; i++) {
        int64_t gaps = result.dims[i] - 1;
        if (strides.at[i] < 1 || strides.at[i] > MAX_ARRAY_BYTES / MAX(gaps, 1))
            import_expected(import, "positive strides that stay within the operand");
        spans[i] = gaps < 0 ? 0 : gaps * strides.at[i] + 1;
    }
    return (Ints){result.rank, spans};
}

static Value *slice_from(const Import *import, Value *operand, Value *starts, Ints spans) {
    Builder *builder = import->builder;
    Shape shape = shape_of(operand->shape.type, spans);
    if (shape_problem(shape))
        import_expected(import, "limits from its starts up to the sizes of %s",
                        SHAPE_TEXT(operand->shape));
    Value *operands[1 + TENON_MAX_RANK] = {operand};
    for (int i = 0; i < shape.rank; i++)
        operands[1 + i] =
            build_reshape(builder, build_slice(builder, starts, 0, i, i + 1), (Ints){0});
    return build_op(builder, TENON_OP_DYNAMIC_SLICE, shape, NULL, 1 + shape.rank, operands);
}

// The operands are the array, the starts, the limits and the strides. With starts that are known
// only at run time, it is a dynamic slice and then a static one for the strides.
Values import_real_dynamic_slice(Import *import) {
    require_operand_count(import, 4);
    Value **in = copy_values(import->arena, import->operands).at;
    int64_t rank = in[0]->shape.rank;
    for (int i = 1; i < 4; i++)
        if (!type_is_integer(in[i]->shape.type) ||
            !ints_equal(shape_dims(in[i]->shape), (Ints){1, &rank}))
            import_expected(import, "operand %d to be %" PRId64 " integers, found %s", i, rank,
                            SHAPE_TEXT(in[i]->shape));
    if (!is_known_small(in[1]) || !is_known_small(in[2])) {
        Ints spans = find_spans(import, in[1], in[2], require_known(import, in[3], "strides"));
        Shape vector = shape_with_type(in[1]->shape, TENON_S64);
        in[0] = slice_from(import, in[0], in[1], spans);
        in[1] = build_zeros(import->builder, vector);
        in[2] = build_constant(import->builder, vector, spans.at);
        import->operands.at = in;
    }
    take_attribute(import, "strides");
    take_attribute(import, "limit_indices");
    take_attribute(import, "start_indices");
    return import_as(import, "stablehlo.slice");
}

// It cuts the dimension short, or fills it up with zeros.
Values import_set_dimension_size(Import *import) {
    require_operand_count(import, 2);
    Arena *arena = import->arena;
    Value *operand = import->operands.at[0];
    int rank = operand->shape.rank;
    int64_t dim = integer_attribute(import, "dimension");
    Ints size = require_known(import, import->operands.at[1], "size");
    if (dim < 0 || dim >= rank || size.count != 1)
        import_expected(import, "one size, for a dimension of %s", SHAPE_TEXT(operand->shape));
    int64_t *dims = COPY_ARRAY(arena, int64_t, operand->shape.dims, rank);
    dims[dim] = size.at[0];
    resolve_result(import, 0, (Ints){rank, dims});

    int64_t *added = NEW_ARRAY(arena, int64_t, rank);
    added[dim] = dims[dim] - operand->shape.dims[dim];
    Ints none = ints_filled(arena, rank, 0);
    Value *zero = build_scalar(import->builder, operand->shape.type, 0);
    tenon_padding padding = {.low = none, .high = {rank, added}, .interior = none};
    return one_value(import, build_pad(import->builder, operand, zero, padding));
}

// The length of the placeholder, such as "{0}", that the text starts with, or 0.
static size_t placeholder_length(const char *text, int *out_index) {
    size_t digits = text[0] == '{' ? strspn(text + 1, "0123456789") : 0;
    if (digits == 0 || digits > 2 || text[1 + digits] != '}')
        return 0;
    *out_index = digits == 1 ? text[1] - '0' : 10 * (text[1] - '0') + text[2] - '0';
    return digits + 2;
}

static const char *assertion_message(const Import *import) {
    const char *rest = required_attribute(import, "error_message", MLIR_STRING)->string;
    Text text = {.arena = import->arena};
    text_add(&text, "%s", *rest ? "" : "an assertion about shapes failed");
    while (*rest && text.length < sizeof(tenon_error)) {
        int index = 0;
        size_t length = placeholder_length(rest, &index);
        Value *input = length > 0 && 1 + index < import->operands.count
                           ? import->operands.at[1 + index]
                           : NULL;
        if (input && input->shape.rank == 0 && is_known_small(input)) {
            text_add(&text, "%" PRId64, known_integers(import, input).at[0]);
            rest += length;
        } else {
            text_add(&text, "%c", *rest++);
        }
    }
    return text.bytes;
}

// The first operand must hold. The others are the numbers in its message.
Values import_shape_assertion(Import *import) {
    if (import->operands.count == 0 ||
        !shape_equal(import->operands.at[0]->shape, scalar_shape(TENON_PRED)))
        import_expected(import, "pred[] as its first operand");
    if (!require_known(import, import->operands.at[0], "condition").at[0])
        import_fail(import, TENON_INVALID, "%s", assertion_message(import));
    return (Values){0};
}
