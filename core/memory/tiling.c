// Chooses the tile that a group of loops runs over.

#include <math.h>
#include <stdlib.h>

#include "memory/group.h"

enum {
    // A contraction goes through all of one factor again for each tile of the other's rows.
    MIN_CONTRACTED_ROWS = 128,
    MIN_RUN_BYTES = 512,
};

typedef struct Reach {
    int64_t period, least, most;
} Reach;

// Whole periods lead to the same place in another slab, and do not count.
static void add_reach(Reach *reach, int64_t stride, int64_t steps) {
    if (stride % reach->period == 0)
        return;
    reach->least += MIN(stride * steps, 0);
    reach->most += MAX(stride * steps, 0);
}

bool view_splits(const tenon_loop *loop, const tenon_view *view, int axis) {
    int64_t stride = view->strides[axis];
    if (stride <= 0)
        return false;
    Reach reach = {.period = stride * loop->extents[axis]};
    reach.least = reach.most = view->offset % reach.period;
    for (int other = 0; other < loop->rank; other++)
        if (other != axis)
            add_reach(&reach, view->strides[other], loop->extents[other] - 1);
    for (int i = 0; i < view->lookup_count; i++)
        add_reach(&reach, view->lookups[i]->scale, view->lookups[i]->limit);
    return reach.least >= 0 && reach.most < stride;
}

bool local_bytes(const Group *group, int touch, size_t *out_bytes) {
    const Buffer *buffer = group->touches.at[touch].buffer;
    if (buffer->space != SPACE_ARENA || group->touches.at[touch].use_count != buffer->use_count)
        return false;
    *out_bytes = buffer->bytes;
    FOR_EACH_TILE_AXIS (axis, group) {
        if (group->tile[axis] == group->extents[axis])
            continue;
        for (int i = 0; i < group->accesses.count; i++) {
            const Access *access = &group->accesses.at[i];
            if (access->touch != touch)
                continue;
            const Member *member = &group->members[access->member];
            int own = member->axes[axis];
            int64_t period =
                access->view->strides[own] * group->extents[axis] * type_bytes(access->view->type);
            if (!view_splits(member->loop, access->view, own) || buffer->bytes % period != 0)
                return false;
        }
        *out_bytes = *out_bytes / group->extents[axis] * group->tile[axis];
    }
    return true;
}

static int64_t tile_extent(const Group *group, const Member *member, int own) {
    FOR_EACH_TILE_AXIS (axis, group)
        if (member->axes[axis] == own)
            return group->tile[axis];
    return member->loop->extents[own];
}

// The bytes that one tile touches, leaving out what every tile reads alike.
static double tile_footprint(const Group *group, bool written_only) {
    double total = 0;
    for (int i = 0; i < group->accesses.count; i++) {
        const Access *access = &group->accesses.at[i];
        const Touch *touch = &group->touches.at[access->touch];
        const Member *member = &group->members[access->member];
        bool is_first = true;
        for (int k = i - 1; is_first && k >= 0 && touch->access_count > 1; k--)
            is_first = group->accesses.at[k].touch != access->touch;
        if (!is_first || (written_only && !touch->written))
            continue;
        double bytes = type_bytes(access->view->type);
        bool moves = false;
        for (int own = 0; own < member->loop->rank; own++)
            if (access->view->strides[own] != 0)
                bytes *= (double)tile_extent(group, member, own);
        FOR_EACH_TILE_AXIS (axis, group)
            moves |= access->view->strides[member->axes[axis]] != 0;
        total += moves ? MIN(bytes, (double)touch->buffer->bytes) : 0;
    }
    return total;
}

// The rows of a contraction are the axes that one of its factors does not move along.
static int64_t least_for_contraction(const Group *group, const Member *member, int axis) {
    const tenon_loop *loop = member->loop;
    int own = member->axes[axis];
    for (int i = 0; i < loop->load_count; i++) {
        if (loop->loads[i]->strides[own] != 0)
            continue;
        int64_t other_rows = 1;
        for (int k = 0; k < loop->rank - loop->inner_rank; k++)
            if (k != own && loop->loads[i]->strides[k] == 0)
                other_rows *= tile_extent(group, member, k);
        return divide_up(MIN_CONTRACTED_ROWS, other_rows);
    }
    return 1;
}

// Cutting along anything but a view's outermost axis breaks it into runs, which must not be short.
static int64_t least_for_runs(const Member *member, const tenon_view *view, int axis) {
    int64_t stride = llabs(view->strides[member->axes[axis]]);
    for (int k = 0; stride > 0 && k < member->loop->rank; k++)
        if (llabs(view->strides[k]) > stride)
            return divide_up(MIN_RUN_BYTES, stride * type_bytes(view->type));
    return 1;
}

static int64_t least_tile(const Group *group, int axis) {
    int64_t least = 1;
    for (int i = 0; i < group->count; i++)
        if (group->members[i].loop->kind == TENON_LOOP_CONTRACT)
            least = MAX(least, least_for_contraction(group, &group->members[i], axis));
    for (int i = 0; i < group->accesses.count; i++) {
        const Access *access = &group->accesses.at[i];
        const Member *member = &group->members[access->member];
        if (member->loop->kind != TENON_LOOP_CONTRACT)
            least = MAX(least, least_for_runs(member, access->view, axis));
    }
    return least;
}

// How many pieces to cut an axis into: as many as the cache wants, and a whole round of workers.
static int64_t count_pieces(const Target *target, const Group *group, int axis, int64_t tiles) {
    int64_t most = MAX(group->extents[axis] / least_tile(group, axis), 1);
    double wanted = ceil(tile_footprint(group, false) / (double)target->info.cache_bytes);
    int64_t round = tiles % target->info.workers == 0 ? 1 : divide_up(target->info.workers, tiles);
    int64_t pieces = divide_up((int64_t)MIN(MAX(wanted, 1), (double)most), round) * round;
    return pieces <= most ? pieces : most >= round ? most / round * round : most;
}

static bool is_good_tile(const Target *target, const Group *group) {
    double shares = 1; // a short last tile counts for what it holds
    int64_t tiles = 1;
    FOR_EACH_TILE_AXIS (axis, group) {
        shares *= (double)group->extents[axis] / (double)group->tile[axis];
        tiles *= divide_up(group->extents[axis], group->tile[axis]);
    }
    int64_t workers = target->info.workers;
    bool busy = shares >= 0.8 * (double)(divide_up(tiles, workers) * workers);
    return group->axes && busy &&
           tile_footprint(group, true) <= (double)target->info.max_local_bytes;
}

bool choose_tile(const Target *target, Group *group) {
    int64_t before[TENON_MAX_TILE_RANK];
    for (int axis = 0; axis < TENON_MAX_TILE_RANK; axis++) {
        before[axis] = group->tile[axis];
        group->tile[axis] = group->extents[axis];
    }
    int64_t tiles = 1;
    bool has_short_tile = false;
    FOR_EACH_TILE_AXIS (axis, group) {
        if (has_short_tile)
            break;
        group->tile[axis] =
            divide_up(group->extents[axis], count_pieces(target, group, axis, tiles));
        tiles *= divide_up(group->extents[axis], group->tile[axis]);
        has_short_tile = group->extents[axis] % group->tile[axis] != 0;
    }
    if (is_good_tile(target, group))
        return true;
    for (int axis = 0; axis < TENON_MAX_TILE_RANK; axis++)
        group->tile[axis] = before[axis];
    return false;
}
