// Elements and indices.

#include <string.h>

#include "interp/interp.h"

static uint64_t raw_bits(tenon_type type, const void *element) {
    uint64_t bits = 0;
    memcpy(&bits, element, size_of(type));
    return bits & UINT64_MAX >> (64 - width_of(type));
}

static uint64_t integer_bits(tenon_type type, const void *element) {
    int spare = is_signed(type) ? 64 - width_of(type) : 0;
    return (uint64_t)((int64_t)(raw_bits(type, element) << spare) >> spare);
}

static bool is_inexact(tenon_type type) {
    return is_float(type) || is_complex(type);
}

Number get_number(const tenon_host *host, tenon_type type, const void *element) {
    tenon_type part = tenon_type_of_part(type);
    if (!is_inexact(type))
        return (Number){.bits = integer_bits(type, element)};
    Number number = {.real = host->element_get(part, element)};
    if (is_complex(type))
        number.imaginary = host->element_get(part, (const char *)element + size_of(part));
    return number;
}

void set_number(const tenon_host *host, tenon_type type, void *element, Number number) {
    tenon_type part = tenon_type_of_part(type);
    if (is_inexact(type))
        host->element_set(part, element, number.real);
    else if (type == TENON_PRED)
        *(uint8_t *)element = number.bits != 0;
    else
        memcpy(element, &(uint64_t){raw_bits(type, &number.bits)}, size_of(type));
    if (is_complex(type))
        host->element_set(part, (char *)element + size_of(part), number.imaginary);
}

double complex get_complex(const Operation *operation, Tensor tensor, int64_t position) {
    Number number = get_number(operation->host, tensor.shape.type, element_at(tensor, position));
    return __builtin_complex(number.real, number.imaginary);
}

void set_complex(const Operation *operation, Tensor tensor, int64_t position,
                 double complex value) {
    set_number(operation->host, tensor.shape.type, element_at(tensor, position),
               (Number){.real = creal(value), .imaginary = cimag(value)});
}

// Rounds toward the odd neighbour, so that rounding again to fewer bits gives the right answer.
static double integer_to_real(uint64_t magnitude) {
    int excess = magnitude ? 11 - __builtin_clzll(magnitude) : 0;
    if (excess <= 0)
        return (double)magnitude;
    uint64_t unit = UINT64_C(1) << excess;
    return (double)(magnitude % unit ? (magnitude - magnitude % unit) | unit : magnitude);
}

// A float that is narrowed is left for set_number to round.
Number convert_number(const tenon_host *host, tenon_type from, tenon_type to, Number number) {
    number.imaginary = is_complex(to) ? number.imaginary : 0;
    if (is_inexact(from) == is_inexact(to))
        return to == TENON_PRED ? (Number){.bits = number.bits != 0} : number;
    if (is_inexact(from)) {
        uint64_t element = 0;
        host->element_set(to, &element, number.real);
        return get_number(host, to, &element);
    }
    bool negative = is_signed(from) && (int64_t)number.bits < 0;
    uint64_t magnitude = negative ? -number.bits : number.bits;
    double real =
        tenon_type_of_part(to) == TENON_F64 ? (double)magnitude : integer_to_real(magnitude);
    return (Number){.real = negative ? -real : real};
}

void copy_element(Tensor to, int64_t to_position, Tensor from, int64_t from_position) {
    memmove(element_at(to, to_position), element_at(from, from_position), to.element_bytes);
}

void copy_tensor(Tensor to, Tensor from) {
    if (to.data != from.data)
        memmove(to.data, from.data, tenon_shape_bytes(to.shape));
}

int64_t get_index(Tensor tensor, int64_t position) {
    uint64_t bits = integer_bits(tensor.shape.type, element_at(tensor, position));
    return (int64_t)(is_signed(tensor.shape.type) ? bits : MIN(bits, (uint64_t)INT64_MAX));
}

int total_order(tenon_type type, const void *left, const void *right) {
    tenon_specials specials = tenon_type_describe(type)->specials;
    uint64_t a = raw_bits(type, left);
    uint64_t b = raw_bits(type, right);
    bool has_sign = is_signed(type) || (is_float(type) && specials != TENON_SPECIALS_POWERS);
    uint64_t sign = has_sign ? UINT64_C(1) << (width_of(type) - 1) : 0;
    // The NaN that stands in the place of -0 comes first.
    if (specials == TENON_SPECIALS_ONE_ZERO && (a == sign || b == sign))
        return (b == sign) - (a == sign);
    if ((a & sign) != (b & sign))
        return a & sign ? -1 : 1;
    int order = (a > b) - (a < b);
    return is_float(type) && a & sign ? -order : order;
}

Index index_of(int64_t position, int rank, const int64_t *dims) {
    Index index = {{0}};
    for (int i = rank - 1; i >= 0; i--) {
        index.at[i] = position % dims[i];
        position /= dims[i];
    }
    return index;
}

int64_t position_of(const Index *index, tenon_shape shape) {
    int64_t position = 0;
    for (int i = 0; i < shape.rank; i++)
        position = position * shape.dims[i] + index->at[i];
    return position;
}

bool contains(tenon_ints list, int64_t value) {
    for (int i = 0; i < list.count; i++)
        if (list.at[i] == value)
            return true;
    return false;
}

int64_t window_elements(const tenon_window *window) {
    return tenon_shape_elements((tenon_shape){TENON_PRED, window->sizes.count, window->sizes.at});
}

bool window_reaches(const tenon_window *window, int dim, int64_t output, int64_t offset,
                    int64_t extent, int64_t *out_position) {
    int64_t dilated = output * window->strides.at[dim] + offset * window->window_dilations.at[dim] -
                      window->low.at[dim];
    *out_position = dilated / window->base_dilations.at[dim];
    return dilated >= 0 && dilated % window->base_dilations.at[dim] == 0 && *out_position < extent;
}
