// Keeps each program that a test reads in the folder TENON_SEEDS, for the fuzzers to start from.
// The linker sends the tests' calls of tenon_program_read here.

#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/table.h"

typedef tenon_status Reader(const void *bytes, size_t size, const char *name,
                            tenon_program **out_program, tenon_error *error);

Reader read_program __asm__("__real_tenon_program_read");
Reader keep_and_read_program __asm__("__wrap_tenon_program_read");

// The tests that read thousands of programs add little after their first few.
enum { LARGEST_SEED = 32 << 10, MOST_FROM_ONE_TEST = 200 };

static void keep(const char *folder, const void *bytes, size_t size) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%016" PRIx64, folder, hash_bytes(0, bytes, size));
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(bytes, 1, size, file) != size || fclose(file) != 0) {
        perror(path);
        abort();
    }
}

tenon_status keep_and_read_program(const void *bytes, size_t size, const char *name,
                                   tenon_program **out_program, tenon_error *error) {
    const char *folder = getenv("TENON_SEEDS");
    static atomic_int kept;
    if (folder && size > 0 && size <= LARGEST_SEED && kept++ < MOST_FROM_ONE_TEST)
        keep(folder, bytes, size);
    return read_program(bytes, size, name, out_program, error);
}
