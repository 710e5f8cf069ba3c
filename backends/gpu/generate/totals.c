// Running totals.

#include "gpu/generate/totals.h"

#include <string.h>

static Scalar *new_scalars(const Draft *draft, const Loop *loop) {
    return ALLOCATE(draft->heap, Scalar, loop->store_count);
}

Scalar *declare_totals(Draft *draft, const Loop *loop, const Scalar *start) {
    Scalar *totals = new_scalars(draft, loop);
    for (int i = 0; i < loop->store_count; i++) {
        totals[i] = (Scalar){loop->types[i], fresh_name(draft, "total")};
        emit(draft, "%s %s = %s;", computed_name(loop->types[i]), totals[i].value, start[i].value);
    }
    return totals;
}

// A combiner may give back one total as another, so all are read before any is written.
void assign_totals(Draft *draft, const Loop *loop, const Scalar *totals, const Scalar *values) {
    const Scalar *held = loop->store_count > 1 ? declare_totals(draft, loop, values) : values;
    for (int i = 0; i < loop->store_count; i++)
        emit(draft, "%s = %s;", totals[i].value, held[i].value);
}

Scalar *emit_combine(Draft *draft, const Loop *loop, const Scalar *earlier, const Scalar *later) {
    Scalar *results = new_scalars(draft, loop);
    if (loop->simple != TENON_NO_OP) {
        results[0] = emit_binary(draft, loop->simple, earlier[0], later[0]);
        return results;
    }
    size_t count = loop->store_count;
    Scalar *inputs = ALLOCATE(draft->heap, Scalar, 2 * count);
    memcpy(inputs, earlier, count * sizeof *inputs);
    memcpy(inputs + count, later, count * sizeof *inputs);
    emit_graph(draft, loop->combiner, inputs, results);
    return results;
}

void accumulate(Draft *draft, const Loop *loop, const Scalar *totals, const Scalar *later) {
    assign_totals(draft, loop, totals, emit_combine(draft, loop, totals, later));
}

Scalar *shuffle_totals(Draft *draft, const Loop *loop, const char *way, const Scalar *totals,
                       const char *distance) {
    Scalar *others = new_scalars(draft, loop);
    for (int i = 0; i < loop->store_count; i++)
        others[i] = emit_shuffle(draft, way, totals[i], distance);
    return others;
}

Scalar *initial_totals(Draft *draft, const Loop *loop) {
    Scalar *totals = new_scalars(draft, loop);
    for (int i = 0; i < loop->store_count; i++)
        totals[i] = loop->nest.initial
                        ? scalar_from_stored(
                              draft, loop->types[i],
                              element_at(draft, loop, &loop->nest.initial[i], &(Point){0}, NULL))
                        : scalar_constant(draft, loop->types[i], 0);
    return totals;
}

Scalar *empty_total(Draft *draft, const Loop *loop) {
    Scalar *total = new_scalars(draft, loop);
    *total = scalar_constant(draft, loop->types[0], identity_bits(loop->simple, loop->types[0]));
    return total;
}

void store_totals(Draft *draft, const Loop *loop, const Point *point, const Scalar *totals) {
    for (int i = 0; i < loop->store_count; i++)
        store_at(draft, loop, &loop->nest.stores[i], point, totals[i]);
}

// ---- In shared memory --------------------------------------------------------------------------

bool exchange_fits(const Loop *loop, int64_t count) {
    int64_t bytes = 0;
    for (int i = 0; i < loop->store_count; i++)
        bytes += round_up(count * size_of(computed_type(loop->types[i])), sizeof(uint64_t));
    return bytes <= MAX_EXCHANGE_BYTES;
}

const char **exchange_create(Draft *draft, const Loop *loop, int64_t count) {
    const char **arrays = ALLOCATE(draft->heap, const char *, loop->store_count);
    for (int i = 0; i < loop->store_count; i++)
        arrays[i] = shared_array(draft, computed_type(loop->types[i]), count);
    return arrays;
}

void exchange_put(Draft *draft, const Loop *loop, const char **exchange, const char *position,
                  const Scalar *totals) {
    for (int i = 0; i < loop->store_count; i++)
        emit(draft, "%s[%s] = %s;", exchange[i], position, totals[i].value);
}

Scalar *exchange_get(Draft *draft, const Loop *loop, const char **exchange, const char *position) {
    Scalar *totals = new_scalars(draft, loop);
    for (int i = 0; i < loop->store_count; i++)
        totals[i] = (Scalar){loop->types[i], define(draft, computed_name(loop->types[i]), "%s[%s]",
                                                    exchange[i], position)};
    return totals;
}

// ---- In a workspace ----------------------------------------------------------------------------

Loop loop_over_parts(Generator *generator, Recipe *recipe, const Loop *loop, int64_t parts) {
    Heap *heap = generator->heap;
    int outer_rank = loop->nest.outer_rank;
    int64_t *extents = ALLOCATE(heap, int64_t, outer_rank + 1);
    int64_t *strides = ALLOCATE(heap, int64_t, outer_rank + 1);
    int64_t outputs = 1;
    for (int axis = outer_rank - 1; axis >= 0; axis--) {
        extents[axis] = loop->nest.extents[axis];
        strides[axis] = extents[axis] > 1 ? outputs : 0;
        outputs *= extents[axis];
    }
    extents[outer_rank] = parts;
    strides[outer_rank] = outputs;

    Loop finish = *loop;
    finish.kind = TENON_LOOP_REDUCE;
    finish.load_count = loop->store_count;
    finish.body = NULL;
    finish.edge_count = 0;
    finish.nest.rank = outer_rank + 1;
    finish.nest.extents = extents;
    finish.nest.loads = ALLOCATE(heap, Access, finish.load_count);
    for (int i = 0; i < finish.load_count; i++) {
        tenon_type type = computed_type(loop->types[i]);
        Workspace room = {"its partial totals", (size_t)(parts * outputs * size_of(type))};
        finish.nest.loads[i] = (Access){add_workspace(generator, recipe, room), type, size_of(type),
                                        .strides = strides};
    }
    return finish;
}

void store_part(Draft *draft, const Loop *finish, Point point, const char *part,
                const Scalar *totals) {
    point.at[finish->nest.outer_rank] = part;
    for (int i = 0; i < finish->load_count; i++) {
        const Access *room = &finish->nest.loads[i];
        store_at(draft, finish, room, &point, (Scalar){room->type, totals[i].value});
    }
}
