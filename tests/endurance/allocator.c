// Stands in for the C library's allocator.

#include "allocator.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>

atomic_long allocation_count, live_allocations, failing_allocation = -1;

static bool fails(void) {
    if (allocation_count++ != failing_allocation)
        return false;
    errno = ENOMEM;
    return true;
}

static void *counted(void *memory) {
    live_allocations += memory != NULL;
    return memory;
}

// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *memory);

void *malloc(size_t size) {
    return fails() ? NULL : counted(__libc_malloc(size));
}

void *calloc(size_t count, size_t size) {
    return fails() ? NULL : counted(__libc_calloc(count, size));
}

void *realloc(void *memory, size_t size) {
    return !memory ? malloc(size) : fails() ? NULL : __libc_realloc(memory, size);
}

void *aligned_alloc(size_t alignment, size_t size) {
    return fails() ? NULL : counted(__libc_memalign(alignment, size));
}

int posix_memalign(void **memory, size_t alignment, size_t size) {
    *memory = aligned_alloc(alignment, size);
    return *memory ? 0 : ENOMEM;
}

void free(void *memory) {
    live_allocations -= memory != NULL;
    __libc_free(memory);
}
// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
