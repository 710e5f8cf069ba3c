// Errors, and text on its way to a terminal or into JSON.

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"

enum { MAX_TEXT = 4096 };

const char *printable(const char *text) {
    static char copies[4][MAX_TEXT];
    static unsigned next;
    char *copy = copies[next++ % 4];
    snprintf(copy, MAX_TEXT, "%s", text);
    for (char *at = copy; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '\x7f')
            *at = '?';
    return copy;
}

// Without exit's handlers, since a device's threads may still be running.
void fail(int exit_status, const char *format, ...) {
    char message[MAX_TEXT];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fflush(stdout);
    fprintf(stderr, "tenon: %s\n", printable(message));
    _exit(exit_status);
}

void require(tenon_status status, const tenon_error *error) {
    if (status != TENON_OK)
        fail(status == TENON_INVALID ? EXIT_BAD_INPUT : EXIT_FAILED, "%s", error->message);
}

void *allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        fail(EXIT_FAILED, "out of memory: %.0f bytes were needed", (double)count * (double)size);
    return memory;
}

void *reallocate(void *memory, size_t count, size_t size) {
    memory = reallocarray(memory, count ? count : 1, size);
    if (!memory)
        fail(EXIT_FAILED, "out of memory: %.0f bytes were needed", (double)count * (double)size);
    return memory;
}

char *format_text(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        fail(EXIT_FAILED, "out of memory");
    return text;
}

json_t *json_text(const char *text) {
    json_t *string = text ? json_string(text) : json_null();
    if (string || !text)
        return string;
    char *ascii = allocate(strlen(text) + 1, 1);
    for (size_t i = 0; text[i]; i++)
        ascii[i] = (char)((unsigned char)text[i] < 0x80 ? text[i] : '?');
    string = json_string(ascii);
    free(ascii);
    return string;
}

json_t *json_shape(tenon_shape shape) {
    json_t *dims = json_array();
    for (int i = 0; i < shape.rank; i++)
        json_array_append_new(dims, json_integer(shape.dims[i]));
    return json_pack("{s:s, s:o, s:I}", "type", tenon_type_describe(shape.type)->name, "shape",
                     dims, "bytes", (json_int_t)tenon_shape_bytes(shape));
}

void print_json(json_t *value) {
    if (!value)
        fail(EXIT_FAILED, "out of memory");
    json_dumpf(value, stdout, JSON_INDENT(2));
    printf("\n");
    json_decref(value);
}
