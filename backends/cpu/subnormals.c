// Whether arithmetic flushes subnormals to zero.

#include "cpu/subnormals.h"

#if defined(__x86_64__)
#include <xmmintrin.h>

uint64_t set_subnormal_flushing(bool flush) {
    const unsigned both_flags = 0x8040; // flush results, and treat operands as zero
    unsigned saved = _mm_getcsr();
    _mm_setcsr(flush ? saved | both_flags : saved & ~both_flags);
    return saved;
}

void restore_subnormal_flushing(uint64_t saved) {
    _mm_setcsr((unsigned)saved);
}
#else
// Elsewhere subnormals cost little, and are kept.
uint64_t set_subnormal_flushing(bool flush) {
    return 0;
}

void restore_subnormal_flushing(uint64_t saved) {
}
#endif
