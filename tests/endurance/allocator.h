// Stands in for the C library's allocator, to count its calls and to make one of them fail.

#ifndef TENON_TESTS_ALLOCATOR_H
#define TENON_TESTS_ALLOCATOR_H

#include <stdatomic.h>

extern atomic_long allocation_count;   // ever asked for
extern atomic_long live_allocations;   // not yet freed
extern atomic_long failing_allocation; // the count at which one fails, or -1

#endif
