// Small things that every plugin needs.

#ifndef TENON_SDK_COMMON_H
#define TENON_SDK_COMMON_H

#include <stdarg.h>
#include <stdio.h>

#include "tenon/plugin.h"

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

// Returns early from a function whose callee failed.
#define TRY(call)                    \
    do {                             \
        tenon_status tried = (call); \
        if (tried != TENON_OK)       \
            return tried;            \
    } while (0)

static inline int64_t divide_up(int64_t total, int64_t part) {
    return (total + part - 1) / part;
}

static inline int64_t round_up(int64_t total, int64_t part) {
    return divide_up(total, part) * part;
}

static inline int size_of(tenon_type type) {
    return tenon_type_describe(type)->bytes;
}

static inline int width_of(tenon_type type) {
    return tenon_type_describe(type)->bits;
}

static inline bool is_complex(tenon_type type) {
    return tenon_type_describe(type)->kind == TENON_KIND_COMPLEX;
}

static inline bool is_float(tenon_type type) {
    return tenon_type_describe(type)->kind == TENON_KIND_FLOAT;
}

static inline bool is_signed(tenon_type type) {
    return tenon_type_describe(type)->kind == TENON_KIND_SIGNED;
}

PRINTF_LIKE(3)
static inline tenon_status plugin_fail(tenon_error *error, tenon_status status, const char *format,
                                       ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->status = status;
    return status;
}

static inline tenon_status fail_for_memory(tenon_error *error) {
    plugin_fail(error, TENON_OUT_OF_MEMORY, "out of host memory");
    return TENON_OUT_OF_MEMORY;
}

// Whether the graph holds only scalar constants and elementwise operations, reduce-precision aside.
static inline bool is_plain_scalar_graph(const tenon_graph *graph) {
    for (int i = 0; i < graph->node_count; i++) {
        const tenon_node *node = graph->nodes[i];
        if (node->op == TENON_OP_REDUCE_PRECISION || node->op > TENON_OP_CONSTANT ||
            node->results[0]->shape.rank != 0)
            return false;
    }
    return true;
}

#endif
