// Programs: a module, with the arena that it lives in.

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "ir/print.h"
#include "read/read.h"
#include "runtime/runtime.h"

typedef struct Reading {
    tenon_program *program;
    const char *name, *bytes;
    size_t size;
} Reading;

static void read_program(void *state) {
    const Reading *reading = state;
    tenon_program *program = reading->program;
    program->file = arena_string(&program->arena, reading->name, strlen(reading->name));
    program->module = read_module(&program->arena, program->file, reading->bytes, reading->size);
}

tenon_status tenon_program_read(const void *bytes, size_t size, const char *name,
                                tenon_program **out_program, tenon_error *error) {
    *out_program = NULL;
    tenon_program *program = calloc(1, sizeof *program);
    if (!program)
        return error_no_memory(error);
    program->references = 1;
    Reading reading = {program, name ? name : "program", size ? bytes : "", size};
    tenon_status status = arena_guard(&program->arena, read_program, &reading, error);
    if (status == TENON_OK)
        *out_program = program;
    else
        tenon_program_release(program);
    return status;
}

tenon_status tenon_program_load(const char *path, tenon_program **out_program, tenon_error *error) {
    *out_program = NULL;
    char *bytes;
    size_t size;
    TRY(read_file(path, &bytes, &size, error));
    tenon_status status = tenon_program_read(bytes, size, path, out_program, error);
    free(bytes);
    return status;
}

tenon_program *program_retain(tenon_program *program) {
    add_reference(&program->references);
    return program;
}

void tenon_program_release(tenon_program *program) {
    if (!program || !drop_reference(&program->references))
        return;
    arena_release(&program->arena);
    tenon_program_release(program->original);
    free(program);
}

const char *tenon_program_name(const tenon_program *program) {
    return program->module->name;
}

int32_t tenon_program_parameter_count(const tenon_program *program) {
    return program->module->entry->parameter_count;
}

int32_t tenon_program_result_count(const tenon_program *program) {
    return program->module->entry->result_count;
}

const tenon_port *tenon_program_parameter(const tenon_program *program, int32_t index) {
    bool exists = index >= 0 && index < tenon_program_parameter_count(program);
    return exists ? &program->module->parameters[index] : NULL;
}

const tenon_port *tenon_program_result(const tenon_program *program, int32_t index) {
    bool exists = index >= 0 && index < tenon_program_result_count(program);
    return exists ? &program->module->results[index] : NULL;
}

bool tenon_program_is_symbolic(const tenon_program *program) {
    return program->module->symbolic;
}

tenon_status require_specialized(const tenon_program *program, tenon_error *error) {
    if (!tenon_program_is_symbolic(program))
        return TENON_OK;
    const tenon_port *port = program->module->parameters;
    while (!shape_is_open(port->shape))
        port++;
    return error_set(error, TENON_INVALID,
                     "%s: parameter '%.200s' has the symbolic shape %s; first give the program its "
                     "sizes, with tenon_program_specialize",
                     program->file, port->name, tenon_port_label(port).text);
}

typedef struct Specializing {
    tenon_program *program;
    const Shape *shapes;
    int count;
} Specializing;

static void specialize_program(void *state) {
    const Specializing *specializing = state;
    tenon_program *program = specializing->program;
    const Module *module = program->original->module;
    require_fitting_shapes(&program->arena, program->file, module, specializing->shapes,
                           specializing->count);
    program->module = module->symbolic
                          ? specialize_module(&program->arena, module, specializing->shapes)
                          : module;
}

tenon_status tenon_program_specialize(tenon_program *program, const tenon_shape *shapes,
                                      int32_t count, tenon_program **out_program,
                                      tenon_error *error) {
    *out_program = NULL;
    tenon_program *special = calloc(1, sizeof *special);
    if (!special)
        return error_no_memory(error);
    special->references = 1;
    special->file = program->file;
    special->original = program_retain(program);
    Specializing specializing = {special, shapes, count};
    tenon_status status = arena_guard(&special->arena, specialize_program, &specializing, error);
    if (status == TENON_OK)
        *out_program = program_retain(tenon_program_is_symbolic(program) ? special : program);
    tenon_program_release(special);
    return status;
}

typedef struct Printing {
    Arena arena;
    const Module *module;
    const char *text;
} Printing;

static void print_program(void *state) {
    Printing *printing = state;
    printing->text = print_module(&printing->arena, printing->module);
}

tenon_status tenon_program_print(const tenon_program *program, tenon_text_sink *sink, void *context,
                                 tenon_error *error) {
    TRY(require_specialized(program, error));
    Printing printing = {.module = program->module};
    tenon_status status = arena_guard(&printing.arena, print_program, &printing, error);
    if (status == TENON_OK)
        sink(context, program->module->name, printing.text);
    arena_release(&printing.arena);
    return status;
}
