// Transposing a square of 8 by 8 elements of four bytes.

#ifndef TENON_CPU_ISA_TRANSPOSE_H
#define TENON_CPU_ISA_TRANSPOSE_H

#include "cpu/isa/variant.h"

enum { SQUARE = 8 };

// to[k * stride + i] = from[i][k]
INLINE void transpose_square(U32 *to, int64_t stride, const U32 *const from[SQUARE]) {
#if defined(__AVX2__)
    // Rows i and i + 4 are loaded into one register, so that no shuffle crosses its halves.
    UNROLL for (int64_t half = 0; half < SQUARE; half += 4) {
        __m256 rows[4];
        UNROLL for (int i = 0; i < 4; i++) rows[i] =
            _mm256_loadu2_m128((const F32 *)from[i + 4] + half, (const F32 *)from[i] + half);
        __m256 low_front = _mm256_unpacklo_ps(rows[0], rows[1]);
        __m256 high_front = _mm256_unpackhi_ps(rows[0], rows[1]);
        __m256 low_back = _mm256_unpacklo_ps(rows[2], rows[3]);
        __m256 high_back = _mm256_unpackhi_ps(rows[2], rows[3]);
        F32 *out = (F32 *)to + half * stride;
        _mm256_storeu_ps(out, _mm256_shuffle_ps(low_front, low_back, 0x44));
        _mm256_storeu_ps(out + stride, _mm256_shuffle_ps(low_front, low_back, 0xee));
        _mm256_storeu_ps(out + 2 * stride, _mm256_shuffle_ps(high_front, high_back, 0x44));
        _mm256_storeu_ps(out + 3 * stride, _mm256_shuffle_ps(high_front, high_back, 0xee));
    }
#else
    for (int k = 0; k < SQUARE; k++)
        UNROLL for (int i = 0; i < SQUARE; i++) to[k * stride + i] = from[i][k];
#endif
}

#endif
