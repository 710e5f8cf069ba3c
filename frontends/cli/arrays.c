// Arrays on the host.

#include "arrays.h"

#include <stdlib.h>

Array create_array(tenon_shape shape) {
    Array array = {.type = shape.type,
                   .element_bytes = tenon_type_describe(shape.type)->bytes,
                   .rank = shape.rank,
                   .data = allocate(tenon_shape_bytes(shape), 1)};
    for (int i = 0; i < shape.rank; i++)
        array.dims[i] = shape.dims[i];
    return array;
}

void add_array(Arrays *arrays, Array array) {
    bool is_full = (arrays->count & (arrays->count - 1)) == 0;
    Array *room =
        is_full ? realloc(arrays->at, (2 * (size_t)arrays->count + 1) * sizeof array) : arrays->at;
    if (!room)
        fail(EXIT_FAILED, "out of memory");
    arrays->at = room;
    arrays->at[arrays->count++] = array;
}

void release_arrays(Arrays *arrays) {
    for (int i = 0; i < arrays->count; i++) {
        free(arrays->at[i].name);
        free(arrays->at[i].origin);
        free(arrays->at[i].data);
    }
    free(arrays->at);
    *arrays = (Arrays){0};
}
