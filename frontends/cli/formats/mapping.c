// The read-only contents of a file, shared by the arrays that lie in it.

#include "cli/formats/mapping.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static Mapping *create_mapping(Bytes bytes, bool is_on_heap) {
    Mapping *mapping = allocate(1, sizeof *mapping);
    *mapping = (Mapping){bytes, is_on_heap, 1};
    return mapping;
}

Mapping *adopt_bytes(Bytes bytes) {
    return create_mapping(bytes, true);
}

// The data is NULL on failure, for which reading the file will give the reason.
static Bytes try_to_map(const char *path) {
    struct stat status;
    // Looking before opening leaves a named pipe unopened for whoever reads it.
    if (strcmp(path, "-") == 0 || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return (Bytes){0};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return (Bytes){0};
    void *data = fstat(file, &status) == 0
                     ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0)
                     : MAP_FAILED;
    close(file);
    return data == MAP_FAILED ? (Bytes){0} : (Bytes){data, (size_t)status.st_size};
}

Mapping *map_file(const char *path) {
    Bytes bytes = try_to_map(path);
    return bytes.data ? create_mapping(bytes, false) : adopt_bytes(read_whole_file(path));
}

Mapping *retain_mapping(Mapping *mapping) {
    mapping->references++;
    return mapping;
}

void release_mapping(Mapping *mapping) {
    if (--mapping->references > 0)
        return;
    if (mapping->is_on_heap)
        free(mapping->bytes.data);
    else
        munmap(mapping->bytes.data, mapping->bytes.size);
    free(mapping);
}
