// Small things that every plugin needs.

#ifndef TENON_SDK_COMMON_H
#define TENON_SDK_COMMON_H

#include <stdarg.h>
#include <stdio.h>

#include "tenon/plugin.h"

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

static inline int64_t divide_up(int64_t total, int64_t part) {
    return (total + part - 1) / part;
}

static inline int64_t round_up(int64_t total, int64_t part) {
    return divide_up(total, part) * part;
}

static inline bool is_known(tenon_type type) {
    return tenon_type_describe(type)->name;
}

static inline int size_of(tenon_type type) {
    return tenon_type_describe(type)->bytes;
}

static inline bool is_float(tenon_type type) {
    return tenon_type_describe(type)->kind == TENON_KIND_FLOAT;
}

static inline bool is_signed(tenon_type type) {
    return tenon_type_describe(type)->kind == TENON_KIND_SIGNED;
}

__attribute__((format(printf, 3, 4))) static inline tenon_status
plugin_fail(tenon_error *error, tenon_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->status = status;
    return status;
}

#endif
