// Single elements of any type: their bits and their values.

#include "base/element.h"

#include <math.h>
#include <string.h>

#include "base/float_format.h"
#include "base/numbers.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "elements are read as little-endian");

uint64_t element_bits(tenon_type type, const void *element) {
    uint64_t bits = 0;
    memcpy(&bits, element, type_bytes(type));
    int spare = 64 - type_bits(type);
    bits <<= spare;
    return type_is_signed(type) ? (uint64_t)((int64_t)bits >> spare) : bits >> spare;
}

void element_set_bits(tenon_type type, void *element, uint64_t bits) {
    bits &= UINT64_MAX >> (64 - type_bits(type));
    memcpy(element, &bits, type_bytes(type));
}

int64_t element_index(tenon_type type, const void *element) {
    uint64_t bits = element_bits(type, element);
    return type_is_signed(type) ? (int64_t)bits : (int64_t)MIN(bits, (uint64_t)INT64_MAX);
}

double tenon_element_get(tenon_type type, const void *element) {
    type = tenon_type_of_part(type);
    if (type == TENON_F32) {
        float single;
        memcpy(&single, element, sizeof single);
        return single;
    }
    if (type == TENON_F64) {
        double value;
        memcpy(&value, element, sizeof value);
        return value;
    }
    uint64_t bits = element_bits(type, element);
    if (type_is_float(type))
        return float_from_bits(float_format(type), bits);
    return type_is_signed(type) ? (double)(int64_t)bits : (double)bits;
}

uint64_t largest_integer(tenon_type type) {
    return UINT64_MAX >> (64 - type_bits(type) + type_is_signed(type));
}

static uint64_t saturate(tenon_type type, double value) {
    uint64_t largest = largest_integer(type);
    if (value >= (double)largest)
        return largest;
    if (!type_is_signed(type))
        return value > 0 ? (uint64_t)value : 0;
    if (value <= -(double)largest - 1)
        return ~largest;
    return isnan(value) ? 0 : (uint64_t)(int64_t)value;
}

void tenon_element_set(tenon_type type, void *element, double value) {
    if (type_is_complex(type))
        memset(element, 0, type_bytes(type));
    type = tenon_type_of_part(type);
    if (type == TENON_F32)
        memcpy(element, &(float){(float)value}, sizeof(float));
    else if (type == TENON_F64)
        memcpy(element, &value, sizeof value);
    else if (type_is_float(type))
        element_set_bits(type, element, float_to_bits(float_format(type), value));
    else if (type_is_integer(type))
        element_set_bits(type, element, saturate(type, value));
    else
        element_set_bits(type, element, value != 0);
}
