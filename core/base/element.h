// Single elements of any type: their bits, their values and their text.

#ifndef TENON_BASE_ELEMENT_H
#define TENON_BASE_ELEMENT_H

#include "tenon/tenon.h"

static inline int32_t type_bytes(tenon_type type) {
    return tenon_type_describe(type)->bytes;
}

static inline const char *type_name(tenon_type type) {
    return tenon_type_describe(type)->name;
}

static inline bool type_is_float(tenon_type type) {
    return tenon_type_describe(type)->kind == TENON_KIND_FLOAT;
}

static inline bool type_is_signed(tenon_type type) {
    return tenon_type_describe(type)->kind == TENON_KIND_SIGNED;
}

static inline bool type_is_integer(tenon_type type) {
    return type_is_signed(type) || tenon_type_describe(type)->kind == TENON_KIND_UNSIGNED;
}

// The element's bits, extended by its sign if its type is a signed integer.
uint64_t element_bits(tenon_type type, const void *element);
void element_set_bits(tenon_type type, void *element, uint64_t bits);

// An integer element as an index: one that is too large for int64_t becomes INT64_MAX.
int64_t element_index(tenon_type type, const void *element);

// Reads what tenon_element_label writes. False if the text is no value of the type.
bool element_parse(tenon_type type, const char *text, void *element);

#endif
