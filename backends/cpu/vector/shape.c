// Chooses the two axes of a loop's boxes, and their sizes, by a rough count of cycles for each
// point.

#include <stdlib.h>

#include "cpu/vector/vector.h"

static const double cycles_per_vector_point = 0.125;
static const double cycles_per_dispatch = 12;

bool is_uniform_in(const Access *access, Box box) {
    return stride_along(access, box.row_axis) == 0 && stride_along(access, box.column_axis) == 0 &&
           !lookups_vary(access, box.row_axis) && !lookups_vary(access, box.column_axis);
}

static double access_cost(const Access *access, Box box) {
    int64_t across = access->strides[box.column_axis];
    int64_t down = stride_along(access, box.row_axis);
    double per_row = (lookups_vary(access, box.row_axis) ? 30 : 8) / (double)box.columns;
    if (is_uniform_in(access, box))
        return 0;
    if (lookups_vary(access, box.column_axis))
        return 4 + per_row;
    if (across == 1 && (box.rows == 1 || down == box.columns) &&
        !lookups_vary(access, box.row_axis))
        return cycles_per_vector_point / 2;
    if ((across == 0 || across == 1) && box.columns % BLOCK == 0 && access->lookup_count == 0)
        return cycles_per_vector_point / 2 + per_row / 2;
    if (across == 0 || llabs(across) == 1 || access->slot == TENON_POSITION)
        return (across == 0 ? 1 : 2) * cycles_per_vector_point + per_row;
    if (down == 1 && access->bytes == 4 && box.rows >= 8 && box.columns >= 8)
        return box.rows >= 16 ? 0.4 : 0.7;
    // A cache line for each point, unless the box takes others from it.
    int64_t nearest = down != 0 ? MIN(llabs(across), llabs(down)) : llabs(across);
    return (across == 2 ? 0.4 : 1) + per_row + MIN((double)(nearest * access->bytes) / 32, 2);
}

static double reduction_cost(const Nest *nest, Box box, bool has_fold) {
    const tenon_loop *loop = nest->loop;
    double operations = loop->combiner->node_count + 1;
    if (loop->kind == TENON_LOOP_SCATTER)
        return has_fold || loop->combiner->node_count == 0 ? 0 : 8 * operations;
    if (!is_inner(nest, box.column_axis))
        return operations * cycles_per_vector_point +
               (is_inner(nest, box.row_axis) ? 4 / (double)box.columns : 0);
    if (loop->kind == TENON_LOOP_PREFIX)
        return 2;
    if (has_fold)
        return cycles_per_vector_point + (box.columns < 8 ? 3 : 10 / (double)box.columns);
    double levels = 64 - __builtin_clzll((uint64_t)box.columns);
    return loop->store_count * (1 + 8 * levels / (double)box.columns) +
           operations * (cycles_per_vector_point +
                         levels * cycles_per_dispatch / (double)(box.rows * box.columns));
}

// The box that an axis ends with is short, so the count is for boxes of the average size.
static double box_cost(const Nest *nest, Box box, bool has_fold) {
    const tenon_loop *loop = nest->loop;
    double points = (double)nest->extents[box.column_axis] /
                    (double)divide_up(nest->extents[box.column_axis], box.columns);
    if (box.row_axis != NO_AXIS)
        points *= (double)nest->extents[box.row_axis] /
                  (double)divide_up(nest->extents[box.row_axis], box.rows);
    int operations = loop->body->node_count + (loop->combiner ? loop->combiner->node_count : 0);
    double cost =
        (operations + 2 * nest->access_count + 2) * cycles_per_dispatch / points +
        operations * cycles_per_vector_point * (double)round_up((int64_t)points, BLOCK) / points;
    for (int i = 0; i < loop->load_count; i++)
        cost += access_cost(&nest->loads[i], box);
    bool reduces = loop->kind == TENON_LOOP_REDUCE || loop->kind == TENON_LOOP_CONTRACT;
    double stores_per_point =
        reduces ? 1 / (double)nest_points(nest, nest->outer_rank, nest->rank) : 1;
    cost += loop->store_count * stores_per_point * access_cost(nest->stores, box);
    return cost + (loop->combiner ? reduction_cost(nest, box, has_fold) : 0);
}

// Inner axes may be in the box only where that keeps their order, or the order does not matter.
static bool is_allowed(const Nest *nest, Box box, bool has_fold) {
    bool inner_columns = is_inner(nest, box.column_axis);
    bool inner_rows = is_inner(nest, box.row_axis);
    int last = nest->rank - 1;
    switch (nest->loop->kind) {
    case TENON_LOOP_SCATTER: // any order would do, but users expect the last update to win
        return (!inner_columns || box.column_axis == last) &&
               (!inner_rows || box.row_axis == last - inner_columns);
    case TENON_LOOP_PREFIX:
        return !inner_rows && (!inner_columns || has_fold);
    default:
        return has_fold || (!inner_rows && (!inner_columns ||
                                            (box.column_axis == last && !nest->loop->in_sequence)));
    }
}

// The most up to `limit`, in whole blocks if the extent has to be cut.
static int64_t even_share(int64_t extent, int64_t limit, int64_t unit) {
    return extent <= limit
               ? extent
               : MIN(round_up(divide_up(extent, divide_up(extent, limit)), unit), limit);
}

Box choose_box(const Nest *nest, bool has_fold, int64_t capacity) {
    enum { NARROW = 32 }; // for transposes, which want boxes that are about square
    Box best = {NO_AXIS, 0, 1, 1};
    double best_cost = 1e300;
    for (int across = nest->rank - 1; across >= 0; across--) {
        for (int down = NO_AXIS; down < nest->rank; down++) {
            for (int narrow = 0; down != across && narrow <= (down != NO_AXIS); narrow++) {
                Box box = {down, across, 1,
                           even_share(nest->extents[across], narrow ? NARROW : capacity, BLOCK)};
                if (down != NO_AXIS)
                    box.rows = even_share(nest->extents[down], capacity / box.columns, 8);
                if ((down != NO_AXIS && box.rows == 1) || !is_allowed(nest, box, has_fold))
                    continue;
                double cost = box_cost(nest, box, has_fold);
                if (cost < best_cost) {
                    best = box;
                    best_cost = cost;
                }
            }
        }
    }
    return best;
}
