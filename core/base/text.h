// Text that grows in an arena, and whole files read into one.

#ifndef TENON_BASE_TEXT_H
#define TENON_BASE_TEXT_H

#include "base/arena.h"

typedef struct Text {
    Arena *arena;
    char *bytes; // ends with a NUL once anything has been added
    size_t length, capacity;
} Text;

void text_add(Text *text, const char *format, ...) PRINTF_LIKE(2);

// Reads a file or a pipe to its end. The caller frees the bytes, which have a NUL after them.
tenon_status read_file(const char *path, char **out_bytes, size_t *out_size, tenon_error *error);

// The length of the UTF-8 byte order mark that the bytes start with: 3 or 0.
size_t byte_order_mark_length(const char *bytes, size_t size);

// If the bytes are UTF-16 with a byte order mark, as Windows shells write, makes them UTF-8.
void text_from_utf16(Arena *arena, const char **bytes, size_t *size);

#endif
