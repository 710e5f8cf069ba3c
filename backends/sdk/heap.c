// Allocations that are freed together.

#include "sdk/heap.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#ifdef TENON_SANITIZES_ADDRESSES
// A block for each allocation, so that the sanitizer sees where each one ends.
enum { SMALLEST_BLOCK = 1, LARGEST_BLOCK = 1 };
#else
enum { SMALLEST_BLOCK = 512, LARGEST_BLOCK = 64 << 10 };
#endif

typedef struct HeapBlock {
    struct HeapBlock *next;
    alignas(uint64_t) char bytes[];
} HeapBlock;

tenon_status heap_guard(Heap *heap, void (*work)(void *), void *state, tenon_error *error) {
    jmp_buf guard;
    jmp_buf *const outer = heap->guard;
    heap->guard = &guard;
    if (setjmp(guard) != 0) {
        heap->guard = outer;
        return fail_for_memory(error);
    }
    work(state);
    heap->guard = outer;
    return TENON_OK;
}

void heap_share_guard(Heap *heap, const Heap *guarded) {
    heap->guard = guarded->guard;
}

static char *add_block(Heap *heap, size_t bytes) {
    HeapBlock *block = calloc(1, sizeof *block + bytes);
    if (!block)
        longjmp(*heap->guard, 1);
    block->next = heap->blocks;
    heap->blocks = block;
    heap->total += bytes;
    return block->bytes;
}

void *heap_allocate(Heap *heap, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        longjmp(*heap->guard, 1);
    bytes = (size_t)round_up((int64_t)MAX(bytes, 1), alignof(uint64_t));
    if (bytes > heap->room) {
        size_t usual = MIN(heap->total / 8 + SMALLEST_BLOCK, LARGEST_BLOCK);
        if (bytes > usual / 4)
            return add_block(heap, bytes);
        heap->next = add_block(heap, usual);
        heap->room = usual;
    }
    heap->next += bytes;
    heap->room -= bytes;
    return heap->next - bytes;
}

// The capacity is not stored: it is the next power of two.
void *heap_extend(Heap *heap, void *items, int count, size_t size) {
    enum { LEAST = 4 };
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
    heap->room = heap->total = 0;
}
