// Text that grows, in a heap.

#include "sdk/text.h"

#include <string.h>

void text_append_list(Text *text, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    size_t added = (size_t)vsnprintf(NULL, 0, format, again);
    va_end(again);
    if (!text->bytes || text->length + added >= text->capacity) {
        text->capacity = 2 * text->length + added + 1;
        char *larger = ALLOCATE(text->heap, char, text->capacity);
        text->bytes = text->bytes ? memcpy(larger, text->bytes, text->length) : larger;
    }
    vsnprintf(text->bytes + text->length, added + 1, format, arguments);
    text->length += added;
}

void text_append(Text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_append_list(text, format, arguments);
    va_end(arguments);
}

char *heap_format(Heap *heap, const char *format, ...) {
    Text text = {heap};
    va_list arguments;
    va_start(arguments, format);
    text_append_list(&text, format, arguments);
    va_end(arguments);
    return text.bytes;
}

// FNV-1a. Files are named by it, so it must never change.
uint64_t hash_of(const void *bytes, size_t size) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3;
    return hash;
}
