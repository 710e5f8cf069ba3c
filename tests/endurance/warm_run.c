// With the caller's own memory for inputs, results and the arena, a warm run allocates nothing.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "allocator.h"
#include "scenario.h"

static tenon_error error;

static void check(tenon_status status) {
    expect(status == TENON_OK, "%s", error.message);
}

static tenon_buffer *wrap_new(tenon_device *device, tenon_shape shape, void **out_memory) {
    size_t bytes = (tenon_shape_bytes(shape) / TENON_ARENA_ALIGNMENT + 1) * TENON_ARENA_ALIGNMENT;
    *out_memory = memset(aligned_alloc(TENON_ARENA_ALIGNMENT, bytes), 0, bytes);
    tenon_buffer *buffer;
    check(tenon_buffer_wrap(device, shape, *out_memory, &buffer, &error));
    return buffer;
}

int main(int count, char **words) {
    tenon_runtime *runtime;
    tenon_device *device;
    tenon_program *program;
    tenon_executable *executable;
    check(tenon_runtime_create(NULL, &runtime, &error));
    check(tenon_device_open(runtime, "cpu", &device, &error));
    check(tenon_program_load(words[count - 1], &program, &error));
    long before_compile = allocation_count;
    check(tenon_compile(device, program, NULL, &executable, &error));
    bool sees_the_library = allocation_count > before_compile;

    void *memory[5];
    tenon_buffer *input = wrap_new(device, tenon_program_parameter(program, 0)->shape, &memory[0]);
    tenon_buffer *results[3];
    for (int i = 0; i < 3; i++)
        results[i] = wrap_new(device, tenon_program_result(program, i)->shape, &memory[1 + i]);
    int64_t arena_bytes = (int64_t)tenon_executable_plan(executable)->arena_bytes;
    tenon_call call = {
        sizeof call,
        1,
        &input,
        3,
        results,
        .arena = wrap_new(device, (tenon_shape){TENON_U8, 1, &arena_bytes}, &memory[4])};
    check(tenon_run(executable, &call, &error));

    float *accuracy = memory[2];
    *accuracy = 0;
    long before_run = allocation_count;
    check(tenon_run(executable, &call, &error));
    long during_run = allocation_count - before_run;
    printf("%ld allocations in a warm run; accuracy %.3f\n", during_run, *accuracy);
    return sees_the_library && during_run == 0 && *accuracy > 0.95 ? 0 : 1;
}
