// Warnings on their way to the user.

#include "sdk/warnings.h"

#include <stdlib.h>
#include <string.h>

void warnings_add(Warnings *warnings, const char *format, ...) {
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (int i = 0; i < warnings->count; i++)
        if (strcmp(warnings->at[i], text) == 0)
            return;
    char *copy = warnings->count < MAX_WARNINGS ? strdup(text) : NULL;
    if (copy)
        warnings->at[warnings->count++] = copy;
}

void warnings_release(Warnings *warnings) {
    while (warnings->count > 0)
        free((char *)warnings->at[--warnings->count]);
}
