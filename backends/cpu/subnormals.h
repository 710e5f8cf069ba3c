// Whether arithmetic flushes subnormals to zero, which on some processors is much faster.

#ifndef TENON_CPU_SUBNORMALS_H
#define TENON_CPU_SUBNORMALS_H

#include <stdbool.h>
#include <stdint.h>

// For the calling thread. Returns what to restore.
uint64_t set_subnormal_flushing(bool flush);
void restore_subnormal_flushing(uint64_t saved);

#endif
