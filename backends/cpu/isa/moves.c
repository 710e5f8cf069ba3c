// The primitives that move elements between strided memory and dense lanes.

#include "cpu/isa/transpose.h"

// A call to memcpy costs more than a short row does. The last vector overlaps the one before.
INLINE void copy_bytes(char *to, const char *from, int64_t bytes) {
    enum { LONGEST_SHORT_ROW = 2048 };
    if (bytes < VECTOR_BYTES || bytes > LONGEST_SHORT_ROW) {
        memcpy(to, from, bytes);
        return;
    }
    for (int64_t i = 0; i < bytes - VECTOR_BYTES; i += VECTOR_BYTES)
        *(VectorF32 *)(to + i) = *(const VectorF32 *)(from + i);
    *(VectorF32 *)(to + bytes - VECTOR_BYTES) = *(const VectorF32 *)(from + bytes - VECTOR_BYTES);
}

// Each common stride gets a loop of its own, which the compiler can vectorise.
#define DEFINE_COPY(T)                                                                       \
    INLINE void copy_rows_##T(Plane to, Plane from, int64_t rows, int64_t columns,           \
                              int64_t to_step, int64_t from_step) {                          \
        for (int64_t y = 0; y < rows; y++) {                                                 \
            T *out = (T *)to.data + y * to.row_stride;                                       \
            const T *in = (const T *)from.data + y * from.row_stride;                        \
            SIMD for (int64_t x = 0; x < columns; x++) out[x * to_step] = in[x * from_step]; \
        }                                                                                    \
    }                                                                                        \
    static void copy_##T(Plane to, Plane from, int64_t rows, int64_t columns) {              \
        if (to.column_stride != 1)                                                           \
            copy_rows_##T(to, from, rows, columns, to.column_stride, from.column_stride);    \
        else if (from.column_stride == 0)                                                    \
            copy_rows_##T(to, from, rows, columns, 1, 0);                                    \
        else if (from.column_stride == -1)                                                   \
            copy_rows_##T(to, from, rows, columns, 1, -1);                                   \
        else if (from.column_stride == 2)                                                    \
            copy_rows_##T(to, from, rows, columns, 1, 2);                                    \
        else                                                                                 \
            copy_rows_##T(to, from, rows, columns, 1, from.column_stride);                   \
    }

DEFINE_COPY(U8)
DEFINE_COPY(U16)
DEFINE_COPY(U32)
DEFINE_COPY(U64)

// `to` is dense along its rows, and `from` down its columns. Squares at the edges overlap others.
static void transpose(Plane to, Plane from, int64_t rows, int64_t columns) {
    for (int64_t next_x = 0; next_x < columns; next_x += SQUARE) {
        for (int64_t next_y = 0; next_y < rows; next_y += SQUARE) {
            int64_t x = MIN(next_x, columns - SQUARE);
            int64_t y = MIN(next_y, rows - SQUARE);
            const U32 *lines[SQUARE];
            UNROLL for (int i = 0; i < SQUARE; i++) lines[i] =
                (const U32 *)from.data + (x + i) * from.column_stride + y;
            transpose_square((U32 *)to.data + y * to.row_stride + x, to.row_stride, lines);
        }
    }
}

static Plane turned(Plane plane) {
    return (Plane){plane.data, plane.column_stride, plane.row_stride};
}

static void copy_plane(Plane to, Plane from, int64_t rows, int64_t columns, int element_bytes) {
    if (to.column_stride == 1 && from.column_stride == 1) {
        for (int64_t y = 0; y < rows; y++)
            copy_bytes(to.data + y * to.row_stride * element_bytes,
                       from.data + y * from.row_stride * element_bytes, columns * element_bytes);
        return;
    }
    bool has_squares = element_bytes == 4 && rows >= SQUARE && columns >= SQUARE;
    if (has_squares && to.column_stride == 1 && from.row_stride == 1 && from.column_stride != 0)
        transpose(to, from, rows, columns);
    else if (has_squares && to.row_stride == 1 && from.column_stride == 1)
        transpose(turned(to), turned(from), columns, rows);
    else if (element_bytes == 4)
        copy_U32(to, from, rows, columns);
    else if (element_bytes == 8)
        copy_U64(to, from, rows, columns);
    else if (element_bytes == 2)
        copy_U16(to, from, rows, columns);
    else
        copy_U8(to, from, rows, columns);
}

static void count_up(void *out, int64_t start, int64_t step, int64_t count, int element_bytes) {
    for (int i = 0; element_bytes == 4 && i < (int)count; i++)
        ((U32 *)out)[i] = (U32)start + (U32)i * (U32)step;
    for (int64_t i = 0; element_bytes == 8 && i < count; i++)
        ((S64 *)out)[i] = start + i * step;
}

void IN_VARIANT(fill_moves)(Isa *isa) {
    isa->copy_plane = copy_plane;
    isa->count_up = count_up;
}
