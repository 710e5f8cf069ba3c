// Allocations that are freed together.

#include "sdk/heap.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

typedef struct HeapBlock {
    struct HeapBlock *next;
    alignas(uint64_t) char bytes[];
} HeapBlock;

tenon_status heap_guard(Heap *heap, void (*work)(void *), void *state, tenon_error *error) {
    jmp_buf guard;
    heap->guard = &guard;
    if (setjmp(guard) != 0)
        return fail_for_memory(error);
    work(state);
    heap->guard = NULL;
    return TENON_OK;
}

void *heap_allocate(Heap *heap, size_t count, size_t size) {
    size_t bytes;
    bool overflows = __builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2;
    HeapBlock *block = overflows ? NULL : calloc(1, sizeof *block + bytes);
    if (!block)
        longjmp(*heap->guard, 1);
    block->next = heap->blocks;
    heap->blocks = block;
    return block->bytes;
}

// The capacity is not stored: it is the next power of two.
void *heap_extend(Heap *heap, void *items, int count, size_t size) {
    enum { LEAST = 8 };
    if (count == 0)
        return heap_allocate(heap, LEAST, size);
    if (count < LEAST || (count & (count - 1)) != 0)
        return items;
    return memcpy(heap_allocate(heap, 2 * (size_t)count, size), items, count * size);
}

void heap_release(Heap *heap) {
    while (heap->blocks) {
        HeapBlock *block = heap->blocks;
        heap->blocks = block->next;
        free(block);
    }
}
