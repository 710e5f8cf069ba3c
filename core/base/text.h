// Text that grows in an arena.

#ifndef TENON_BASE_TEXT_H
#define TENON_BASE_TEXT_H

#include "base/arena.h"

typedef struct Text {
    Arena *arena;
    char *bytes; // ends with a NUL once anything has been added
    size_t length, capacity;
} Text;

void text_add(Text *text, const char *format, ...) PRINTF_LIKE(2);

#endif
