// What the fuzz targets share. Each is linked to libFuzzer or, in an ordinary build, to replay.c.

#ifndef TENON_TESTS_FUZZ_H
#define TENON_TESTS_FUZZ_H

#include "tenon/tenon.h"

// Each target defines this. A find ends the process.
void fuzz(const char *bytes, size_t size);

_Noreturn void report_find(const char *what);

static inline void insist(bool claim, const char *what) {
    if (!claim)
        report_find(what);
}

// Whether it succeeded. Any failure must be the input's fault, and say something.
bool is_accepted(tenon_status status, const tenon_error *error);

// A folder of this process's own, which goes when it exits.
const char *scratch_folder(void);
void write_bytes(const char *path, const char *bytes, size_t size);

// Reads a program, and gives a symbolic one sizes. NULL if it is refused.
tenon_program *read_with_sizes(const char *bytes, size_t size);
// Likewise, but the limits allow programs that take minutes to compile under a sanitizer.
tenon_program *read_if_short(const char *bytes, size_t size);

#endif
