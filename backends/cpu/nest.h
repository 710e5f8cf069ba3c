// A loop as the engines want it: cut to the tile, with its axes in the order of memory, and with
// axes that run on from each other joined.

#ifndef TENON_CPU_NEST_H
#define TENON_CPU_NEST_H

#include "cpu/stage.h"

typedef struct Access Access;

typedef struct Lookup {
    const Access *index;
    int64_t limit, scale;
    bool drops;
} Lookup;

// A tenon_view. Offsets and strides count elements.
struct Access {
    int slot;
    tenon_type type;
    int bytes;
    int64_t offset;
    int64_t *strides;
    int64_t tile_strides[TENON_MAX_TILE_RANK]; // all 0 for a local slot
    int64_t readable; // elements that a load may run over into, from the slot's start
    int lookup_count;
    Lookup *lookups;
};

typedef struct Nest {
    const tenon_loop *loop;
    int rank, outer_rank; // there is always an outer axis, if only of extent 1
    int64_t *extents;
    int access_count;
    Access *loads, *stores, *initial; // in one array, in this order, and then the lookups' indices
} Nest;

Nest nest_of(const Compiler *compiler, const tenon_loop *loop);

int64_t nest_points(const Nest *nest, int first_axis, int end_axis);

// Where the access is at the corner of the work's tile.
static inline int64_t access_origin(const Access *access, const Work *work) {
    int64_t offset = access->offset;
    for (int i = 0; i < TENON_MAX_TILE_RANK; i++)
        offset += work->corner[i] * access->tile_strides[i];
    return offset;
}

static inline char *access_pointer(const Access *access, const Work *work, int64_t offset) {
    return work->slots[access->slot] + offset * access->bytes;
}

// An integer element, as large or as small as int64_t allows.
static inline int64_t read_index(const void *element, tenon_type type) {
    if (type == TENON_S32)
        return *(const int32_t *)element;
    switch (type) {
    case TENON_S8:
        return *(const int8_t *)element;
    case TENON_S16:
        return *(const int16_t *)element;
    case TENON_S64:
        return *(const int64_t *)element;
    case TENON_U8:
        return *(const uint8_t *)element;
    case TENON_U16:
        return *(const uint16_t *)element;
    case TENON_U32:
        return *(const uint32_t *)element;
    default:
        return (int64_t)MIN(*(const uint64_t *)element, (uint64_t)INT64_MAX);
    }
}

#endif
