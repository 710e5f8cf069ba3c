// Formulas: CHLO's scan and ragged dot.

#include "read/mlir/formulas.h"

// ---- Scan --------------------------------------------------------------------------------------

// The loop's state is the inputs, the carries, what the region captures, and the outputs.
typedef struct Scan {
    Graph *region;
    int dim, input_count, output_count;
    int64_t length;
    bool is_reverse;
} Scan;

// The array, perhaps an update, and then where one step's slab of it starts.
static ValueVector slab_operands(Builder *b, Value *array, Value *update, int dim, Value *index) {
    ValueVector operands = {0};
    PUSH(b->arena, operands, array);
    if (update)
        PUSH(b->arena, operands, update);
    for (int i = 0; i < array->shape.rank; i++)
        PUSH(b->arena, operands, i == dim ? index : number(b, index, 0));
    return operands;
}

static Shape slab_shape(Arena *arena, Shape shape, int dim) {
    int64_t *dims = COPY_ARRAY(arena, int64_t, shape.dims, shape.rank);
    dims[dim] = 1;
    return (Shape){shape.type, shape.rank, dims};
}

static void scan_step(Builder *b, const void *context, Value *count, Value **state) {
    const Scan *scan = context;
    Graph *region = scan->region;
    Value *index =
        scan->is_reverse ? minus(b, number(b, count, (double)scan->length - 1), count) : count;
    Value **arguments = COPY_ARRAY(b->arena, Value *, state, region->parameter_count);
    for (int i = 0; i < scan->input_count; i++) {
        ValueVector operands = slab_operands(b, state[i], NULL, scan->dim, index);
        Value *slab =
            build_op(b, TENON_OP_DYNAMIC_SLICE, slab_shape(b->arena, state[i]->shape, scan->dim),
                     NULL, operands.count, operands.at);
        arguments[i] = build_reshape(b, slab, shape_dims(region->parameters[i]->shape));
    }
    Value *const *results = build_call(b, region, arguments)->results;
    for (int i = scan->output_count; i < region->result_count; i++)
        state[scan->input_count + i - scan->output_count] = results[i];
    Value **outputs = state + region->parameter_count;
    for (int i = 0; i < scan->output_count; i++) {
        Shape slab = slab_shape(b->arena, outputs[i]->shape, scan->dim);
        ValueVector operands = slab_operands(
            b, outputs[i], build_reshape(b, results[i], shape_dims(slab)), scan->dim, index);
        outputs[i] = build_op(b, TENON_OP_UPDATE_SLICE, outputs[i]->shape, NULL, operands.count,
                              operands.at);
    }
}

static void require_slabs(const Import *import, Scan *scan, Shape whole, Shape slab) {
    bool fits = scan->dim < whole.rank && slab.type == whole.type && slab.rank == whole.rank - 1 &&
                (scan->length < 0 || scan->length == whole.dims[scan->dim]);
    for (int i = 0; fits && i < slab.rank; i++)
        fits = slab.dims[i] == whole.dims[i + (i >= scan->dim)];
    if (!fits)
        import_expected(import, "%s to be one step of %s", SHAPE_TEXT(slab), SHAPE_TEXT(whole));
    scan->length = whole.dims[scan->dim];
}

static int count_scan_inputs(const Import *import) {
    Ints groups = list_attribute_or(import, "operandSegmentSizes", 0, 0);
    int64_t count = groups.count > 0 ? groups.at[0] : integer_attribute(import, "input_count");
    if (count < 0 || count > import->operands.count ||
        import->operands.count - count > import->shapes.count)
        import_expected(import, "a result for each initial value");
    return (int)count;
}

// Stand-ins with the shapes that one step is given.
static const Values *step_arguments(const Import *import, int inputs, int dim) {
    Builder step = builder_start(import->arena, "step");
    for (int i = 0; i < import->operands.count; i++) {
        Shape shape = import->operands.at[i]->shape;
        int64_t *dims = NEW_ARRAY(import->arena, int64_t, shape.rank);
        int rank = 0;
        for (int k = 0; k < shape.rank; k++)
            if (i >= inputs || k != dim)
                dims[rank++] = shape.dims[k];
        build_parameter(&step, (Shape){shape.type, rank, dims});
    }
    return KEEP(import->arena, Values, step.parameters.count, step.parameters.at);
}

static Ints stacked_dims(Arena *arena, const Scan *scan, Shape slab) {
    int64_t *dims = NEW_ARRAY(arena, int64_t, slab.rank + 1);
    for (int i = 0, next = 0; i <= slab.rank; i++)
        dims[i] = i == MIN(scan->dim, slab.rank) ? scan->length : slab.dims[next++];
    return (Ints){slab.rank + 1, dims};
}

Values import_scan(Import *import) {
    Builder *b = import->builder;
    require_region_count(import, 1);
    const MlirRegion *region = import->source->regions.at;
    Scope *scope = start_scope(import, import->scope, "scan");
    int inputs = count_scan_inputs(import);
    int dim = (int)clamp(integer_attribute(import, "dimension"), 0, TENON_MAX_RANK);
    Values arguments = add_parameters(import, scope, region, step_arguments(import, inputs, dim));
    int carries = import->operands.count - inputs;
    Scan scan = {finish_scope(scope, import_region(import, scope, region, arguments)),
                 dim,
                 inputs,
                 import->shapes.count - carries,
                 -1,
                 integer_attribute_or(import, "is_reverse", false) != 0};
    if (arguments.count != import->operands.count ||
        scan.region->result_count != import->shapes.count)
        import_expected(import, "a region with its own numbers of operands and results");
    ValueVector state = copy_values(b->arena, import->operands);
    for (int i = 0; i < inputs; i++)
        require_slabs(import, &scan, state.at[i]->shape, arguments.at[i]->shape);
    for (int i = 0; i < scope->captured.count; i++)
        PUSH(b->arena, state, scope->captured.at[i]);
    for (int i = 0; i < scan.output_count; i++) {
        Shape slab = scan.region->results[i]->shape;
        if (shape_is_open(import->shapes.at[i]))
            resolve_result(import, i, stacked_dims(b->arena, &scan, slab));
        require_slabs(import, &scan, import->shapes.at[i], slab);
        PUSH(b->arena, state, build_zeros(b, import->shapes.at[i]));
    }
    if (scan.length > 0)
        build_counted_loop(b, scan.length, scan_step, &scan, state.at, state.count);
    Value **results = NEW_ARRAY(b->arena, Value *, import->shapes.count);
    for (int i = 0; i < import->shapes.count; i++)
        results[i] = state.at[i < scan.output_count ? scan.region->parameter_count + i
                                                    : inputs + i - scan.output_count];
    return (Values){import->shapes.count, results};
}

// ---- Ragged dot --------------------------------------------------------------------------------

static Ints dimension_numbers(const Import *import, const char *name, int rank) {
    MlirOp fields = *import->source;
    fields.attributes =
        required_attribute(import, "ragged_dot_dimension_numbers", MLIR_DICTIONARY)->dictionary;
    Import inner = *import;
    inner.source = &fields;
    Ints dims = list_attribute_or(&inner, name, 0, 0);
    for (int i = 0; i < dims.count; i++)
        if (dims.at[i] < 0 || dims.at[i] >= rank)
            import_expected(import, "%s below rank %d", name, rank);
    return dims;
}

static Ints appended(Arena *arena, Ints list, int64_t last) {
    int64_t *items = NEW_ARRAY(arena, int64_t, list.count + 1);
    for (int i = 0; i <= list.count; i++)
        items[i] = i < list.count ? list.at[i] : last;
    return (Ints){list.count + 1, items};
}

static Ints first_dims(Arena *arena, int count) {
    Ints dims = {0};
    while (dims.count < count)
        dims = appended(arena, dims, dims.count);
    return dims;
}

// The running totals along the last dimension.
static Value *group_ends(Builder *b, Value *sizes) {
    int rank = sizes->shape.rank;
    Ints square = appended(b->arena, shape_dims(sizes->shape), sizes->shape.dims[rank - 1]);
    Value *all = build_broadcast(b, sizes, square, first_dims(b->arena, rank));
    Value *counts = build_compare(b, TENON_LE, build_iota(b, all->shape, rank - 1),
                                  build_iota(b, all->shape, rank));
    return build_reduce(b, TENON_OP_ADD, build_select(b, counts, all, number(b, all, 0)),
                        build_scalar(b, sizes->shape.type, 0), INTS(b->arena, rank - 1));
}

// The operand with a last dimension of groups, and zeros wherever an element is not in the group.
// The sizes may differ along the batch dimensions, and along those that are of the ragged one's
// kind and come before it.
static Value *split_into_groups(const Import *import, tenon_dot dot, int ragged) {
    Builder *b = import->builder;
    Value *lhs = import->operands.at[0];
    Value *sizes = build_convert(b, import->operands.at[2], TENON_S64);
    int rank = lhs->shape.rank;
    Ints along = sizes->shape.rank > 1 ? dot.lhs_batch : (Ints){0};
    int position = ints_find(dot.lhs_contracting, ragged);
    for (int i = 0; sizes->shape.rank > 1 && i < (position < 0 ? ragged : position); i++)
        if (position >= 0 ||
            (ints_find(dot.lhs_batch, i) < 0 && ints_find(dot.lhs_contracting, i) < 0))
            along = appended(b->arena, along, position < 0 ? i : dot.lhs_contracting.at[i]);
    along = appended(b->arena, along, rank);
    Ints dims =
        appended(b->arena, shape_dims(lhs->shape), sizes->shape.dims[sizes->shape.rank - 1]);
    if (shape_problem(shape_of(TENON_S64, dims)) || along.count != sizes->shape.rank)
        import_expected(import, "group sizes that suit %s", SHAPE_TEXT(lhs->shape));
    Value *ends = group_ends(b, sizes);
    Value *place = build_iota(b, shape_of(TENON_S64, dims), ragged);
    Value *is_inside = both(
        b,
        build_compare(b, TENON_GE, place, build_broadcast(b, minus(b, ends, sizes), dims, along)),
        build_compare(b, TENON_LT, place, build_broadcast(b, ends, dims, along)));
    Value *repeated = build_broadcast(b, lhs, dims, first_dims(b->arena, rank));
    return build_select(b, is_inside, repeated, number(b, repeated, 0));
}

// Where the ragged dimension is contracted, each group has a result. They come first.
static Value *dot_by_groups(const Import *import, const tenon_dot *dot, Value *grouped) {
    Builder *b = import->builder;
    Shape shape = open_result_shape(import);
    int groups = grouped->shape.rank - 1 - dot->lhs_contracting.count;
    if (groups < 0 || groups >= shape.rank)
        import_expected(import, "a result with a dimension of groups");
    Ints order = INTS(b->arena, groups);
    Ints dims = {0};
    for (int i = 0; i < shape.rank; i++) {
        dims = appended(b->arena, dims, shape.dims[i == groups ? 0 : i + (i < groups)]);
        order = i == groups ? order : appended(b->arena, order, i);
    }
    Value *product = build_op(b, TENON_OP_DOT, shape_of(shape.type, dims), dot, 2,
                              (Value *[]){grouped, import->operands.at[1]});
    verify_new_nodes(import);
    return build_transpose(b, product, order);
}

Values import_ragged_dot(Import *import) {
    Builder *b = import->builder;
    require_operand_count(import, 3);
    Value *factors[] = {import->operands.at[0], import->operands.at[1]};
    int left = factors[0]->shape.rank;
    int right = factors[1]->shape.rank;
    tenon_dot *dot =
        KEEP(b->arena, tenon_dot, dimension_numbers(import, "lhs_batching_dimensions", left),
             dimension_numbers(import, "rhs_batching_dimensions", right),
             dimension_numbers(import, "lhs_contracting_dimensions", left),
             dimension_numbers(import, "rhs_contracting_dimensions", right));
    Ints ragged = dimension_numbers(import, "lhs_ragged_dimensions", left);
    Ints group = dimension_numbers(import, "rhs_group_dimensions", right);
    if (ragged.count != 1 || import->operands.at[2]->shape.rank == 0)
        import_expected(import, "one ragged dimension, and a list of its groups' sizes");
    if (ints_find(dot->lhs_batch, ragged.at[0]) < 0)
        factors[0] = split_into_groups(import, *dot, (int)ragged.at[0]);
    if (ints_find(dot->lhs_contracting, ragged.at[0]) >= 0)
        return one_value(import, dot_by_groups(import, dot, factors[0]));
    if (group.count == 1) {
        dot->lhs_contracting = appended(b->arena, dot->lhs_contracting, left);
        dot->rhs_contracting = appended(b->arena, dot->rhs_contracting, group.at[0]);
    }
    return one_value(import, build_op(b, TENON_OP_DOT, open_result_shape(import), dot, 2, factors));
}
