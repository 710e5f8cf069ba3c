// Shapes and lists of integers.

#include "base/shape.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char *find_problem(Shape shape, int64_t least_size) {
    if (!type_name(shape.type))
        return "its element type is unknown";
    if (shape.rank < 0 || shape.rank > TENON_MAX_RANK)
        return "its rank is not between 0 and 32";
    if (shape.rank == TENON_MAX_RANK && type_is_complex(shape.type))
        return "it is complex, and its rank is above 31";
    if (shape.rank > 0 && !shape.dims)
        return "it has a rank but no dimensions";
    // An empty dimension must not hide an overflow among the others, which still make strides.
    int64_t bytes = type_bytes(shape.type);
    for (int i = 0; i < shape.rank; i++) {
        if (shape.dims[i] < least_size)
            return "a dimension is negative";
        if (__builtin_mul_overflow(bytes, MAX(shape.dims[i], 1), &bytes) || bytes > MAX_ARRAY_BYTES)
            return "its size is over the limit of 2^46 bytes";
    }
    return NULL;
}

const char *shape_problem(Shape shape) {
    return find_problem(shape, 0);
}

const char *open_shape_problem(Shape shape) {
    return find_problem(shape, TENON_UNKNOWN_SIZE);
}

bool shape_is_open(Shape shape) {
    return ints_find(shape_dims(shape), TENON_UNKNOWN_SIZE) >= 0;
}

bool shape_fits(Shape shape, Shape open) {
    bool fits = shape.type == open.type && shape.rank == open.rank;
    for (int i = 0; fits && i < shape.rank; i++)
        fits = open.dims[i] == shape.dims[i] || open.dims[i] == TENON_UNKNOWN_SIZE;
    return fits;
}

bool shape_same_dims(Shape a, Shape b) {
    return ints_equal(shape_dims(a), shape_dims(b));
}

bool shape_equal(Shape a, Shape b) {
    return a.type == b.type && shape_same_dims(a, b);
}

void shape_strides(Shape shape, int64_t *strides) {
    int64_t stride = 1;
    for (int i = shape.rank - 1; i >= 0; i--) {
        strides[i] = stride;
        stride *= shape.dims[i];
    }
}

tenon_label tenon_shape_label(Shape shape) {
    tenon_label label;
    const int widest_dim = 24;
    const char *name = type_name(shape.type);
    char *end = label.text + sizeof label.text;
    char *at = label.text + snprintf(label.text, sizeof label.text, "%s[", name ? name : "?");
    for (int i = 0; i < shape.rank && shape.dims && end - at > widest_dim; i++) {
        const char *comma = i ? "," : "";
        if (shape.dims[i] == TENON_UNKNOWN_SIZE)
            at += snprintf(at, end - at, "%s?", comma);
        else
            at += snprintf(at, end - at, "%s%" PRId64, comma, shape.dims[i]);
    }
    snprintf(at, end - at, "]");
    return label;
}

tenon_label tenon_port_label(const tenon_port *port) {
    if (!port->symbols)
        return tenon_shape_label(port->shape);
    tenon_label label;
    const size_t room = sizeof label.text - strlen("...]");
    size_t length = (size_t)snprintf(label.text, room, "%s[", type_name(port->shape.type));
    for (int i = 0; i < port->shape.rank && length < room; i++)
        length += (size_t)snprintf(label.text + length, room - length, "%s%s", i ? "," : "",
                                   port->symbols[i]);
    size_t end = MIN(length, room - 1);
    snprintf(label.text + end, sizeof label.text - end, "%s", length < room ? "]" : "...]");
    return label;
}

Ints ints_copy(Arena *arena, const int64_t *items, int count) {
    return (Ints){count, COPY_ARRAY(arena, int64_t, items, count)};
}

Ints ints_filled(Arena *arena, int count, int64_t value) {
    int64_t *items = NEW_ARRAY(arena, int64_t, count);
    for (int i = 0; i < count; i++)
        items[i] = value;
    return (Ints){count, items};
}

bool ints_equal(Ints a, Ints b) {
    if (a.count != b.count)
        return false;
    for (int i = 0; i < a.count; i++)
        if (a.at[i] != b.at[i])
            return false;
    return true;
}

bool ints_all(Ints list, int64_t value) {
    for (int i = 0; i < list.count; i++)
        if (list.at[i] != value)
            return false;
    return true;
}

int ints_find(Ints list, int64_t value) {
    for (int i = 0; i < list.count; i++)
        if (list.at[i] == value)
            return i;
    return -1;
}

DimSet ints_set(Ints dims) {
    DimSet set = 0;
    for (int i = 0; i < dims.count; i++)
        set |= dim_bit(dims.at[i]);
    return set;
}
