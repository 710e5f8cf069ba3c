// Tells a program's format from its content.

#include "read/read.h"

#include <string.h>

#include "read/hlo.h"
#include "read/mlir/jax_export.h"
#include "read/mlir/tree.h"

static bool starts_with(const char *bytes, size_t size, const char *magic) {
    return size >= strlen(magic) && memcmp(bytes, magic, strlen(magic)) == 0;
}

const Module *read_module(Arena *arena, const char *file, const char *bytes, size_t size) {
    if (starts_with(bytes, size, "PK\3\4") || starts_with(bytes, size, "\x93NUMPY"))
        arena_fail(arena, TENON_INVALID, "%s holds arrays, not a program", file);
    if (is_mlir_bytecode(bytes, size))
        return import_mlir(arena, decode_mlir_bytecode(arena, file, bytes, 0, size), NO_PLATFORM);
    if (is_jax_export(bytes, size))
        return read_jax_export(arena, file, bytes, size);
    Scanner scanner = scanner_start(arena, file, bytes, size);
    if (is_mlir_text(scanner))
        return import_mlir(arena, parse_mlir_text(scanner), NO_PLATFORM);
    return read_hlo(scanner);
}
