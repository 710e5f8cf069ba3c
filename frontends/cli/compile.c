// From the command line to a compiled program.

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "sizes.h"

double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static tenon_program *read_program(Bytes bytes, const char *path) {
    tenon_program *program;
    tenon_error error;
    tenon_status status = tenon_program_read(bytes.data, bytes.size, path, &program, &error);
    require(status == TENON_UNSUPPORTED ? TENON_INVALID : status, &error);
    return program;
}

tenon_program *load_program(const char *path) {
    Bytes bytes = read_whole_file(path);
    tenon_program *program = read_program(bytes, path);
    free(bytes.data);
    return program;
}

typedef struct Dump {
    const char *folder;
    int count;
} Dump;

static void dump_file(void *context, const char *name, const void *bytes, size_t size) {
    Dump *dump = context;
    if (mkdir(dump->folder, 0777) != 0 && errno != EEXIST)
        fail(EXIT_BAD_INPUT, "cannot make the folder %s: %s", dump->folder, strerror(errno));
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%d-%s", dump->folder, ++dump->count, basename(name));
    write_whole_file(path, &(Bytes){(char *)bytes, size}, 1);
}

tenon_device *open_device(tenon_runtime *runtime, const Arguments *arguments) {
    tenon_device *device;
    tenon_error error;
    if (arguments->target && arguments->device)
        fail(EXIT_BAD_INPUT, "expected --target or --device, not both");
    if (arguments->target) {
        require(tenon_device_open_target(runtime, arguments->target, &device, &error), &error);
        return device;
    }
    if (arguments->options.reference && !arguments->device) {
        require(tenon_device_open_reference(runtime, &device, &error), &error);
        return device;
    }
    require(tenon_device_open(runtime, arguments->device, &device, &error), &error);
    tenon_device *reference;
    const char *variable = getenv("TENON_DEVICE");
    if (!arguments->device && !(variable && *variable) &&
        tenon_device_open_reference(runtime, &reference, &error) == TENON_OK && reference == device)
        fprintf(stderr, "tenon: warning: only the slow %s would open; `tenon devices` says why\n",
                tenon_device_name(device));
    return device;
}

static void give_sizes(const Arguments *arguments, Compiled *compiled, Arrays *out_inputs) {
    if (out_inputs)
        *out_inputs = gather_inputs(arguments, compiled->program);
    double start = milliseconds();
    compiled->program = specialize(arguments, compiled->program, out_inputs);
    compiled->compile_ms += milliseconds() - start;
}

Compiled compile_program(const Arguments *arguments, Arrays *out_inputs) {
    Compiled compiled = {0};
    tenon_error error;
    Bytes bytes = read_whole_file(arguments->program);
    double start = milliseconds();
    compiled.program = read_program(bytes, arguments->program);
    compiled.compile_ms = milliseconds() - start;
    free(bytes.data);
    bool needs_sizes = tenon_program_is_symbolic(compiled.program) || arguments->dims;
    if (needs_sizes)
        give_sizes(arguments, &compiled, out_inputs);

    require(tenon_runtime_create(NULL, &compiled.runtime, &error), &error);
    compiled.device = open_device(compiled.runtime, arguments);

    Dump dump = {arguments->dump, 0};
    tenon_options options = arguments->options;
    options.dump = dump.folder ? dump_file : NULL;
    options.dump_context = &dump;
    start = milliseconds();
    tenon_status status =
        tenon_compile(compiled.device, compiled.program, &options, &compiled.executable, &error);
    require(status == TENON_NOT_FOUND ? TENON_INVALID : status, &error);
    compiled.compile_ms += milliseconds() - start;
    const tenon_plan *plan = tenon_executable_plan(compiled.executable);
    for (int i = 0; i < plan->warning_count; i++)
        fprintf(stderr, "tenon: warning: %s\n", printable(plan->warnings[i]));
    if (out_inputs && !needs_sizes)
        *out_inputs = gather_inputs(arguments, compiled.program);
    return compiled;
}

void release_compiled(Compiled *compiled) {
    tenon_executable_release(compiled->executable);
    tenon_program_release(compiled->program);
    tenon_runtime_release(compiled->runtime);
}

void warn_of_fallbacks(const Compiled *compiled) {
    const tenon_plan *plan = tenon_executable_plan(compiled->executable);
    if (plan->fallback_count > 0)
        fprintf(stderr, "tenon: warning: at '%s': %s\n", printable(plan->fallbacks[0]->name),
                printable(plan->fallbacks[0]->cause));
    if (plan->fallback_count > 1)
        fprintf(stderr, "tenon: warning: %d more operations fall back; `tenon plan` lists them\n",
                plan->fallback_count - 1);
}
