// Warnings on their way to the user. Giving one cannot fail: past the limit, or with no memory to
// spare, it is dropped.

#ifndef TENON_SDK_WARNINGS_H
#define TENON_SDK_WARNINGS_H

#include "sdk/common.h"

enum { MAX_WARNINGS = 16 };

// For one thread at a time. It starts as all zeros, and suits tenon_kernel_info as it is.
typedef struct Warnings {
    int count;
    const char *at[MAX_WARNINGS];
} Warnings;

// One that is there already is not added again.
void warnings_add(Warnings *warnings, const char *format, ...) PRINTF_LIKE(2);
void warnings_release(Warnings *warnings);

#endif
