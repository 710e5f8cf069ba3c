// The importer: operations that have regions, and those that only pass arrays on.

#include <inttypes.h>

#include "read/mlir/import.h"

Values import_identity(Import *import) {
    return import->operands;
}

Values import_nothing(Import *import) {
    return (Values){0};
}

Values import_tuple_element(Import *import) {
    MlirValues operands = import->source->operands;
    if (operands.count != 1 || operands.at[0]->type->kind != MLIR_TUPLE)
        import_expected(import, "one tuple");
    MlirTypes members = operands.at[0]->type->members;
    int64_t index = integer_attribute(import, "index");
    if (index < 0 || index >= members.count)
        import_expected(import, "an index below %d, found %" PRId64, members.count, index);
    if (members.at[index]->leaf_count == 0)
        return (Values){0};
    Value *const *first = import->operands.at;
    for (int i = 0; i < index; i++)
        first += members.at[i]->leaf_count;
    return (Values){members.at[index]->leaf_count, first};
}

// On one device, a region that each device runs on its own shard is run on the whole.
Values import_inlined(Import *import) {
    require_region_count(import, 1);
    const MlirRegion *region = import->source->regions.at;
    ShapeVector shapes = {0};
    for (int i = 0; i < region->arguments.count; i++)
        add_shapes(import, region->arguments.at[i]->type, &shapes);
    require_operand_count(import, shapes.count);
    for (int i = 0; i < shapes.count; i++)
        if (!shape_equal(shapes.at[i], import->operands.at[i]->shape))
            import_fail(import, TENON_UNSUPPORTED,
                        "a program for several devices is not supported");
    return import_region(import, import->scope, region, import->operands);
}

// A region in a scope of its own, whose graph is not finished yet.
typedef struct Body {
    Scope *scope;
    Values arguments, results;
} Body;

static Body start_body(const Import *import, int position) {
    const char *name = arena_format(import->arena, "region %d", position);
    Scope *scope = start_scope(import, import->scope, name);
    return (Body){scope, add_parameters(import, scope, &import->source->regions.at[position])};
}

static void fill_body(const Import *import, int position, Body *body) {
    const MlirRegion *region = &import->source->regions.at[position];
    body->results = import_region(import, body->scope, region, body->arguments);
}

static Graph *finish_body(Body body) {
    return finish_scope(body.scope, body.results);
}

static ValueVector copy_values(Arena *arena, Values values) {
    Value **copy = COPY_ARRAY(arena, Value *, values.at, values.count);
    return (ValueVector){copy, values.count, values.count};
}

static void share_captures(const Scope *from, Scope *to) {
    for (int i = 0; i < from->captured.count; i++)
        capture(to, from->captured.at[i]);
}

// What either region uses from outside joins the state, and goes round unchanged.
Values import_while(Import *import) {
    Arena *arena = import->arena;
    require_region_count(import, 2);
    Body condition = start_body(import, 0);
    fill_body(import, 0, &condition);
    Body step = start_body(import, 1);
    share_captures(condition.scope, step.scope);
    fill_body(import, 1, &step);
    share_captures(step.scope, condition.scope);

    Import loop = *import;
    ValueVector operands = copy_values(arena, import->operands);
    ValueVector next = copy_values(arena, step.results);
    for (int i = 0; i < step.scope->captured.count; i++) {
        Value *outer = step.scope->captured.at[i];
        PUSH(arena, operands, outer);
        PUSH(arena, next, capture(step.scope, outer));
        PUSH(arena, loop.shapes, outer->shape);
    }
    loop.operands = (Values){operands.count, operands.at};
    step.results = (Values){next.count, next.at};
    Graph *bodies[] = {finish_body(condition), finish_body(step)};
    return (Values){import->shapes.count, add_node_with_bodies(&loop, bodies, 2).at};
}

// The branch that a selector known now chooses, or -1.
static int known_branch(Value *selector, int branches) {
    int index = known_index(selector);
    if (index >= 0 && selector->shape.type == TENON_PRED && branches == 2)
        return !index;
    return selector->shape.type == TENON_S32 ? MIN(index, branches - 1) : -1;
}

// For if and case. Each branch receives what it uses from outside.
Values import_branches(Import *import) {
    require_operand_count(import, 1);
    int count = import->source->regions.count;
    for (int i = 0; i < count; i++)
        if (import->source->regions.at[i].arguments.count > 0)
            import_expected(import, "branches with no arguments");
    int chosen = known_branch(import->operands.at[0], count);
    if (chosen >= 0)
        return import_region(import, import->scope, &import->source->regions.at[chosen],
                             (Values){0});
    ValueVector operands = copy_values(import->arena, import->operands);
    Graph **bodies = NEW_ARRAY(import->arena, Graph *, count);
    for (int i = 0; i < count; i++) {
        Body branch = start_body(import, i);
        fill_body(import, i, &branch);
        bodies[i] = finish_body(branch);
        for (int k = 0; k < branch.scope->captured.count; k++)
            PUSH(import->arena, operands, branch.scope->captured.at[k]);
    }
    import->operands = (Values){operands.count, operands.at};
    return add_node_with_bodies(import, bodies, count);
}

// Regions that are applied to elements have no way to receive anything else.
static Graph **closed_bodies(const Import *import) {
    Graph **bodies = NEW_ARRAY(import->arena, Graph *, import->source->regions.count);
    for (int i = 0; i < import->source->regions.count; i++) {
        Body body = start_body(import, i);
        fill_body(import, i, &body);
        if (body.scope->captured.count > 0)
            import_fail(import, TENON_UNSUPPORTED,
                        "a region of %s that uses a value from outside, other than a constant, is "
                        "not supported",
                        import->source->name);
        bodies[i] = finish_body(body);
    }
    return bodies;
}

Values import_with_bodies(Import *import) {
    return add_node_with_bodies(import, closed_bodies(import), import->source->regions.count);
}

Values import_sort(Import *import) {
    int64_t dim = integer_attribute_or(import, "dimension", -1);
    if (dim < 0 && import->operands.count > 0)
        dim += import->operands.at[0]->shape.rank;
    import->attributes->along.dimensions = ints_filled(import->arena, 1, dim);
    return import_with_bodies(import);
}

static Value *promote(Builder *builder, Value *operand, tenon_type type) {
    tenon_type own = operand->shape.type;
    bool widens = type_is_inexact(own) == type_is_inexact(type) && type_bits(type) > type_bits(own);
    return widens ? build_convert(builder, operand, type) : operand;
}

// For reduce, reduce_window and scatter, which may combine in wider types than their operands'.
// The operands are two groups as long as the results, with a scatter's indices between them.
Values import_reduction(Import *import) {
    int count = import->shapes.count;
    int second = import->operands.count - count;
    if (second >= count) {
        ValueVector operands = copy_values(import->arena, import->operands);
        for (int i = 0; i < count; i++) {
            tenon_type type = import->shapes.at[i].type;
            operands.at[i] = promote(import->builder, operands.at[i], type);
            operands.at[second + i] = promote(import->builder, operands.at[second + i], type);
        }
        import->operands.at = operands.at;
    }
    return import_with_bodies(import);
}
