// NumPy's .npy format, versions 1 to 3: a magic string, a Python dictionary, and the elements.

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "arrays.h"

static const char magic[] = "\x93NUMPY";
enum { MAGIC_BYTES = sizeof magic - 1, VERSION_END = MAGIC_BYTES + 2, HEADER_ALIGNMENT = 64 };

bool is_npy(Bytes bytes) {
    return bytes.size >= MAGIC_BYTES && memcmp(bytes.data, magic, MAGIC_BYTES) == 0;
}

// NumPy has no bf16 of its own, and writes it as two bytes of void.
static char kind_letter(tenon_type type) {
    tenon_type_kind kind = tenon_type_describe(type)->kind;
    if (kind == TENON_KIND_FLOAT)
        return type == TENON_BF16 ? 'V' : 'f';
    return (char)(kind == TENON_KIND_SIGNED ? 'i' : kind == TENON_KIND_UNSIGNED ? 'u' : 'b');
}

// ---- Reading -----------------------------------------------------------------------------------

static const char *value_of(const char *header, const char *key, const char *origin) {
    const char *at = strstr(header, key);
    if (at)
        at += strlen(key) + strspn(at + strlen(key), "'\" ");
    if (!at || *at != ':')
        fail(EXIT_BAD_INPUT, "%s: its header has no '%s'", origin, key);
    return at + 1 + strspn(at + 1, " ");
}

// Returns whether the bytes of each element are in the other order.
static bool parse_type(Array *array, const char *value) {
    if (*value != '\'' && *value != '"')
        fail(EXIT_BAD_INPUT, "%s: arrays of records are not supported", array->origin);
    const char *code = value + 1;
    const char *kind = code + strspn(code, "<>|=");
    if (*kind == 'O')
        fail(EXIT_BAD_INPUT,
             "%s holds pickled Python objects, not numbers; save each array by itself",
             array->origin);
    char *end = NULL;
    long size = *kind ? strtol(kind + 1, &end, 10) : 0;
    for (tenon_type type = TENON_PRED; end && *end == *value && tenon_type_describe(type)->name;
         type++)
        if (kind_letter(type) == *kind && tenon_type_describe(type)->bytes == size)
            array->type = type;
    if (!array->type)
        fail(EXIT_BAD_INPUT, "%s: the NumPy type '%.*s' is not supported", array->origin,
             (int)strcspn(code, "'\""), code);
    array->element_bytes = (int)size;
    return *code == '>';
}

// Returns the size in bytes.
static size_t parse_shape(Array *array, const char *at) {
    size_t bytes = array->element_bytes;
    if (*at != '(')
        fail(EXIT_BAD_INPUT, "%s: the shape in its header is no tuple", array->origin);
    for (at++; *(at += strspn(at, " ,L")) != ')';) {
        char *end;
        errno = 0;
        int64_t extent = strtoll(at, &end, 10);
        if (end == at || errno || extent < 0 || array->rank == TENON_MAX_RANK ||
            __builtin_mul_overflow(bytes, extent, &bytes))
            fail(EXIT_BAD_INPUT, "%s: the shape in its header is malformed, or too large",
                 array->origin);
        array->dims[array->rank++] = extent;
        at = end;
    }
    return bytes;
}

static void swap_bytes(const Array *array, size_t bytes) {
    for (char *element = array->data; element < array->data + bytes;
         element += array->element_bytes) {
        for (int low = 0, high = array->element_bytes - 1; low < high; low++, high--) {
            char held = element[low];
            element[low] = element[high];
            element[high] = held;
        }
    }
}

static void make_row_major(Array *array, size_t bytes) {
    char *rows = allocate(bytes, 1);
    size_t size = array->element_bytes;
    for (size_t from = 0; from < bytes / size; from++) {
        size_t to = 0;
        size_t rest = from;
        for (int dim = 0; dim < array->rank; rest /= array->dims[dim++])
            to = to * array->dims[dim] + rest % array->dims[dim];
        memcpy(rows + to * size, array->data + from * size, size);
    }
    free(array->data);
    array->data = rows;
}

// Returns the header as a string, and where the elements start.
static char *split_header(Bytes bytes, const char *origin, size_t *out_start) {
    int version = bytes.size < VERSION_END ? 1 : bytes.data[MAGIC_BYTES];
    if (version < 1 || version > 3)
        fail(EXIT_BAD_INPUT, "%s has .npy version %d, and only 1 to 3 can be read", origin,
             version);
    size_t first = VERSION_END + (version == 1 ? 2 : 4);
    uint32_t length = 0;
    if (bytes.size >= first)
        memcpy(&length, bytes.data + VERSION_END, first - VERSION_END);
    if (bytes.size < first + length)
        fail(EXIT_BAD_INPUT, "%s is cut short: it ends within its header, at byte %zu", origin,
             bytes.size);
    *out_start = first + length;
    return memcpy(allocate((size_t)length + 1, 1), bytes.data + first, length);
}

Array parse_npy(Bytes bytes, const char *origin) {
    Array array = {.origin = strcpy(allocate(strlen(origin) + 1, 1), origin)}; // NOLINT: it fits
    if (!is_npy(bytes))
        fail(EXIT_BAD_INPUT, "%s is not in NumPy's .npy format", origin);
    size_t start;
    char *header = split_header(bytes, origin, &start);
    bool is_swapped = parse_type(&array, value_of(header, "descr", origin));
    size_t size = parse_shape(&array, value_of(header, "shape", origin));
    const char *order = value_of(header, "fortran_order", origin);
    bool is_column_major = strncmp(order, "True", 4) == 0;
    if (!is_column_major && strncmp(order, "False", 5) != 0)
        fail(EXIT_BAD_INPUT, "%s: the fortran_order in its header is neither True nor False",
             origin);
    free(header);
    if (bytes.size - start != size)
        fail(EXIT_BAD_INPUT, "%s %s: its shape needs %zu bytes of elements, and it has %zu", origin,
             bytes.size - start < size ? "is cut short" : "holds more than one array", size,
             bytes.size - start);
    array.data = memmove(bytes.data, bytes.data + start, size);
    if (is_swapped)
        swap_bytes(&array, size);
    if (is_column_major)
        make_row_major(&array, size);
    for (size_t i = 0; array.type == TENON_PRED && i < size; i++)
        array.data[i] = (char)(array.data[i] != 0);
    return array;
}

// ---- Writing -----------------------------------------------------------------------------------

Bytes npy_header(tenon_shape shape) {
    enum { ROOM = 1024, FIRST = VERSION_END + 2 };
    char *header = allocate(ROOM, 1);
    int size = tenon_type_describe(shape.type)->bytes;
    int length = FIRST + snprintf(header + FIRST, ROOM - FIRST,
                                  "{'descr': '%c%c%d', 'fortran_order': False, 'shape': (",
                                  size == 1 ? '|' : '<', kind_letter(shape.type), size);
    for (int i = 0; i < shape.rank; i++)
        length += snprintf(header + length, ROOM - length, "%" PRId64 ",", shape.dims[i]);
    length += snprintf(header + length, ROOM - length, "), }");
    while ((length + 1) % HEADER_ALIGNMENT != 0)
        header[length++] = ' ';
    header[length++] = '\n';
    memcpy(header, magic, MAGIC_BYTES);
    header[MAGIC_BYTES] = 1;
    memcpy(header + VERSION_END, &(uint16_t){(uint16_t)(length - FIRST)}, 2);
    return (Bytes){header, (size_t)length};
}
