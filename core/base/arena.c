// A bump allocator over chunks that grow with the arena.

#include "base/arena.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"

#ifdef TENON_SANITIZES_ADDRESSES
// A chunk for each allocation, so that the sanitizer sees where each one ends.
enum { SMALLEST_CHUNK = 1, LARGEST_CHUNK = 1 };
#else
enum { SMALLEST_CHUNK = 16 << 10, LARGEST_CHUNK = 1 << 20 };
#endif

typedef struct Chunk {
    struct Chunk *next;
    alignas(uint64_t) char bytes[];
} Chunk;

tenon_status arena_guard(Arena *arena, void (*work)(void *), void *state, tenon_error *error) {
    jmp_buf guard;
    arena->guard = &guard;
    arena->error = error;
    int status = setjmp(guard);
    if (status == TENON_OK)
        work(state);
    arena->guard = NULL;
    arena->error = NULL;
    return (tenon_status)status;
}

void arena_fail(Arena *arena, tenon_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    error_set_list(arena->error, status, format, arguments);
    va_end(arguments);
    longjmp(*arena->guard, (int)status);
}

Arena *arena_within(Arena *outer) {
    if (!outer->inner)
        outer->inner = NEW(outer, Arena);
    *outer->inner = (Arena){.guard = outer->guard, .error = outer->error};
    return outer->inner;
}

void arena_end_within(Arena *outer) {
    arena_release(outer->inner);
}

void arena_release(Arena *arena) {
    if (arena->inner)
        arena_release(arena->inner);
    while (arena->chunks) {
        Chunk *chunk = arena->chunks;
        arena->chunks = chunk->next;
        free(chunk);
    }
    *arena = (Arena){0};
}

static char *add_chunk(Arena *arena, size_t bytes) {
    Chunk *chunk = calloc(1, sizeof *chunk + bytes);
    if (!chunk)
        arena_fail(arena, TENON_OUT_OF_MEMORY, "out of host memory: %zu bytes were needed", bytes);
    chunk->next = arena->chunks;
    arena->chunks = chunk;
    arena->total += bytes;
    return chunk->bytes;
}

void *arena_allocate(Arena *arena, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        arena_fail(arena, TENON_OUT_OF_MEMORY, "out of host memory: a size overflows");
    bytes = align_up(MAX(bytes, 1), alignof(uint64_t));
    if (bytes > arena->room) {
        size_t usual = (size_t)clamp((int64_t)arena->total / 2, SMALLEST_CHUNK, LARGEST_CHUNK);
        if (bytes > usual / 4)
            return add_chunk(arena, bytes);
        arena->next = add_chunk(arena, usual);
        arena->room = usual;
    }
    char *memory = arena->next;
    arena->next += bytes;
    arena->room -= bytes;
    return memory;
}

void *arena_copy(Arena *arena, const void *items, size_t count, size_t size) {
    void *copy = arena_allocate(arena, count, size);
    if (count > 0)
        memcpy(copy, items, count * size);
    return copy;
}

void *arena_grow(Arena *arena, void *items, int32_t *capacity, size_t size) {
    if (*capacity > INT32_MAX / 2)
        arena_fail(arena, TENON_OUT_OF_MEMORY, "a list has more than %d entries", *capacity);
    size_t old = (size_t)*capacity;
    *capacity = MAX(4, 2 * *capacity);
    void *larger = arena_allocate(arena, *capacity, size);
    if (items)
        memcpy(larger, items, old * size);
    return larger;
}

char *arena_string(Arena *arena, const char *text, size_t length) {
    return memcpy(arena_allocate(arena, length + 1, 1), text, length);
}

char *arena_format(Arena *arena, const char *format, ...) {
    char first_try[128];
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(first_try, sizeof first_try, format, arguments) + 1;
    va_end(arguments);
    if (size <= sizeof first_try)
        return arena_copy(arena, first_try, size, 1);
    char *text = arena_allocate(arena, size, 1);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}
