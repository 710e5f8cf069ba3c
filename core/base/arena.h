// Memory that is freed all at once, and the way out of work that uses it.
//
// The reader and the compiler own nothing but arena memory, so they need no clean-up: on bad input
// or a failed allocation, arena_fail jumps straight back to the arena_guard around them.

#ifndef TENON_BASE_ARENA_H
#define TENON_BASE_ARENA_H

#include <setjmp.h>

#include "base/error.h"

typedef struct Arena {
    struct Chunk *chunks;
    char *next;
    size_t room, total;
    jmp_buf *guard;
    tenon_error *error;
    struct Arena *inner; // for arena_within
} Arena;

// Calls work(state). The arena, which starts as all zeros, may be used only inside such a call.
tenon_status arena_guard(Arena *arena, void (*work)(void *), void *state, tenon_error *error);
_Noreturn void arena_fail(Arena *arena, tenon_status status, const char *format, ...)
    PRINTF_LIKE(3);
void arena_release(Arena *arena);

// An arena for what is needed only for a while, which fails as the outer one does. It lasts until
// arena_end_within, or until the outer one is released. There is one at a time.
Arena *arena_within(Arena *outer) __attribute__((returns_nonnull));
void arena_end_within(Arena *outer);

// Zeroed, and never NULL.
void *arena_allocate(Arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void *arena_copy(Arena *arena, const void *items, size_t count, size_t size)
    __attribute__((returns_nonnull));
char *arena_string(Arena *arena, const char *text, size_t length);
char *arena_format(Arena *arena, const char *format, ...) PRINTF_LIKE(2);

#define NEW(arena, Type) ((Type *)arena_allocate(arena, 1, sizeof(Type)))
#define NEW_ARRAY(arena, Type, count) ((Type *)arena_allocate(arena, count, sizeof(Type)))
#define COPY_ARRAY(arena, Type, items, count) \
    ((Type *)arena_copy(arena, items, count, sizeof(Type)))
// A lasting copy of a struct given by its members: KEEP(arena, Point, .x = 1).
#define KEEP(arena, Type, ...) COPY_ARRAY(arena, Type, &((Type){__VA_ARGS__}), 1)

// A growing array, which starts as all zeros.
#define VECTOR(Type)             \
    struct {                     \
        Type *at;                \
        int32_t count, capacity; \
    }

void *arena_grow(Arena *arena, void *items, int32_t *capacity, size_t size)
    __attribute__((returns_nonnull));

// The item must not depend on the vector's count.
#define PUSH(arena, vector, ...)                                                                 \
    do {                                                                                         \
        if ((vector).count == (vector).capacity)                                                 \
            (vector).at =                                                                        \
                arena_grow(arena, (void *)(vector).at, &(vector).capacity, sizeof *(vector).at); \
        (vector).at[(vector).count] = (__VA_ARGS__);                                             \
        (vector).count++;                                                                        \
    } while (0)

#endif
