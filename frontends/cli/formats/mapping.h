// The read-only contents of a file, shared by the arrays that lie in it.

#ifndef TENON_CLI_MAPPING_H
#define TENON_CLI_MAPPING_H

#include <stdbool.h>

#include "cli/base/files.h"

typedef struct Mapping {
    Bytes bytes;
    bool is_on_heap;
    int references;
} Mapping;

// What cannot be mapped, such as a pipe, is read.
Mapping *map_file(const char *path);
// Takes over bytes that came from `allocate`.
Mapping *adopt_bytes(Bytes bytes);
Mapping *retain_mapping(Mapping *mapping);
void release_mapping(Mapping *mapping);

#endif
