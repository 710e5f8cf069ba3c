// Files as users save them: read whole, and in UTF-8 whatever their editor wrote.

#ifndef TENON_BASE_FILE_H
#define TENON_BASE_FILE_H

#include "base/arena.h"

// Reads a file or a pipe to its end. The caller frees the bytes, which have a NUL after them.
tenon_status read_file(const char *path, char **out_bytes, size_t *out_size, tenon_error *error);

// The length of the UTF-8 byte order mark that the bytes start with: 3 or 0.
size_t byte_order_mark_length(const char *bytes, size_t size);

// If the bytes are UTF-16 with a byte order mark, as Windows shells write, makes them UTF-8.
void text_from_utf16(Arena *arena, const char **bytes, size_t *size);

#endif
