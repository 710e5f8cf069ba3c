// Reading whole files.

#include "cli/base/files.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/base/messages.h"

static FILE *open_to_read(const char *path) {
    static bool is_input_taken;
    if (strcmp(path, "-") != 0)
        return fopen(path, "rbe");
    if (is_input_taken)
        fail(EXIT_BAD_INPUT, "'-' is given twice, but standard input can be read only once");
    is_input_taken = true;
    return stdin;
}

Bytes read_whole_file(const char *path) {
    FILE *file = open_to_read(path);
    if (!file)
        fail(EXIT_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
    struct stat status;
    size_t capacity = fstat(fileno(file), &status) == 0 && status.st_size > 0
                          ? (size_t)status.st_size + 1
                          : 1 << 16;
    Bytes bytes = {0};
    for (;; capacity *= 2) {
        char *larger = realloc(bytes.data, capacity);
        if (!larger)
            fail(EXIT_FAILED, "%s does not fit in memory", path);
        bytes.data = larger;
        bytes.size += fread(bytes.data + bytes.size, 1, capacity - bytes.size, file);
        if (bytes.size < capacity)
            break;
    }
    if (ferror(file))
        fail(EXIT_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
    if (file != stdin)
        fclose(file);
    return bytes;
}
