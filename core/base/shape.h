// Shapes and lists of integers.

#ifndef TENON_BASE_SHAPE_H
#define TENON_BASE_SHAPE_H

#include "base/arena.h"
#include "base/element.h"
#include "base/limits.h"
#include "base/numbers.h"
#include "tenon/plugin.h"

typedef tenon_shape Shape;
typedef tenon_ints Ints;

// For a message: lasts to the end of the statement.
#define SHAPE_TEXT(shape) (tenon_shape_label(shape).text)

// A set of dimensions, one bit for each.
typedef uint64_t DimSet;

static inline DimSet dim_bit(int64_t dim) {
    return (DimSet)1 << dim;
}

static inline Ints shape_dims(Shape shape) {
    return (Ints){shape.rank, shape.dims};
}

static inline Shape shape_of(tenon_type type, Ints dims) {
    return (Shape){type, dims.count, dims.at};
}

static inline Shape shape_with_type(Shape shape, tenon_type type) {
    return (Shape){type, shape.rank, shape.dims};
}

static inline Shape scalar_shape(tenon_type type) {
    return (Shape){type, 0, NULL};
}

// What is wrong with a shape that comes from outside, or NULL.
const char *shape_problem(Shape shape);
// Likewise, but it may have unknown sizes.
const char *open_shape_problem(Shape shape);
// Whether any size is unknown.
bool shape_is_open(Shape shape);
// Whether they are equal, but for the sizes that `open` leaves unknown.
bool shape_fits(Shape shape, Shape open);
bool shape_equal(Shape a, Shape b);
bool shape_same_dims(Shape a, Shape b);
// Row-major, in elements.
void shape_strides(Shape shape, int64_t *strides);

Ints ints_copy(Arena *arena, const int64_t *items, int count);
Ints ints_filled(Arena *arena, int count, int64_t value);
bool ints_equal(Ints a, Ints b);
bool ints_all(Ints list, int64_t value);
// The position of `value`, or -1.
int ints_find(Ints list, int64_t value);
DimSet ints_set(Ints dims);

#define INTS(arena, ...) \
    ints_copy(arena, (int64_t[]){__VA_ARGS__}, COUNT_OF(((int64_t[]){__VA_ARGS__})))

#endif
