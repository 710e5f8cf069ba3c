// Text that grows in an arena.

#include "base/text.h"

#include <stdio.h>
#include <string.h>

#include "base/numbers.h"

void text_add(Text *text, const char *format, ...) {
    for (;;) {
        size_t room = text->capacity - text->length;
        va_list arguments;
        va_start(arguments, format);
        size_t added = vsnprintf(room ? text->bytes + text->length : NULL, room, format, arguments);
        va_end(arguments);
        if (added < room) {
            text->length += added;
            return;
        }
        text->capacity = MAX(2 * (text->length + added), 64);
        char *larger = arena_allocate(text->arena, text->capacity, 1);
        if (text->bytes)
            memcpy(larger, text->bytes, text->length);
        text->bytes = larger;
    }
}
