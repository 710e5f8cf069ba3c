// Text that grows, in a heap.

#ifndef TENON_SDK_TEXT_H
#define TENON_SDK_TEXT_H

#include "sdk/heap.h"

// Starts as all zeros but for its heap. `bytes` is NULL until something is added.
typedef struct Text {
    Heap *heap;
    char *bytes;
    size_t length, capacity;
} Text;

void text_append(Text *text, const char *format, ...) PRINTF_LIKE(2);
void text_append_list(Text *text, const char *format, va_list arguments);

char *heap_format(Heap *heap, const char *format, ...) PRINTF_LIKE(2);

// The same in every process and every release.
uint64_t hash_of(const void *bytes, size_t size);

#endif
