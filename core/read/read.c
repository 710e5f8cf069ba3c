// Tells a program's format from its content.

#include "read/read.h"

#include <string.h>

#include "read/hlo.h"

static bool starts_with(const char *bytes, size_t size, const char *magic) {
    return size >= strlen(magic) && memcmp(bytes, magic, strlen(magic)) == 0;
}

static bool is_mlir_text(Scanner scanner) {
    return scan_peek(&scanner) == '#' || scan_accept_word(&scanner, "module") ||
           scan_accept_word(&scanner, "func.func");
}

const Module *read_module(Arena *arena, const char *file, const char *bytes, size_t size) {
    if (starts_with(bytes, size, "PK\3\4") || starts_with(bytes, size, "\x93NUMPY"))
        arena_fail(arena, TENON_INVALID, "%s holds arrays, not a program", file);
    Scanner scanner = scanner_start(arena, file, bytes, size);
    if (starts_with(bytes, size, "ML\xefR") || is_mlir_text(scanner))
        scan_fail(&scanner, TENON_UNSUPPORTED,
                  "StableHLO is not supported yet; save the program with as_text(\"hlo\")");
    return read_hlo(scanner);
}
