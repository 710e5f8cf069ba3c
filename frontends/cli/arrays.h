// Arrays on the host, and NumPy's files of them.

#ifndef TENON_CLI_ARRAYS_H
#define TENON_CLI_ARRAYS_H

#include "cli.h"

// Dense, row-major and little-endian, whatever its file was.
typedef struct Array {
    char *name;   // within its archive, or NULL
    char *origin; // for messages
    tenon_type type;
    int element_bytes, rank;
    int64_t dims[TENON_MAX_RANK];
    char *data;
} Array;

typedef struct Arrays {
    Array *at;
    int count;
} Arrays;

static inline tenon_shape shape_of(const Array *array) {
    return (tenon_shape){array->type, array->rank, array->dims};
}

// arrays.c
Array create_array(tenon_shape shape);
void add_array(Arrays *arrays, Array array);
void release_arrays(Arrays *arrays);

// npy.c
bool is_npy(Bytes bytes);
// Takes over the bytes.
Array parse_npy(Bytes bytes, const char *origin);
// What comes before the elements. The caller frees it.
Bytes npy_header(tenon_shape shape);

// npz.c
bool is_npz(Bytes bytes);
// In the archive's order.
Arrays parse_npz(Bytes bytes, const char *path);
void write_npz(const char *path, const Arrays *arrays);

// inputs.c: one array for each of the program's parameters, of just its shape.
Arrays gather_inputs(const Arguments *arguments, const tenon_program *program);

#endif
