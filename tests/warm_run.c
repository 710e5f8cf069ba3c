// With the caller's own memory for inputs, results and the arena, a warm run allocates nothing.
// This program counts by standing in for the C library's allocator.

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tenon/tenon.h"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

static atomic_long allocations;

void *malloc(size_t size) {
    allocations++;
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    allocations++;
    return __libc_calloc(count, size);
}

void *realloc(void *memory, size_t size) {
    allocations++;
    return __libc_realloc(memory, size);
}

void *aligned_alloc(size_t alignment, size_t size) {
    allocations++;
    return __libc_memalign(alignment, size);
}

int posix_memalign(void **memory, size_t alignment, size_t size) {
    *memory = aligned_alloc(alignment, size);
    return *memory == NULL;
}
// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)

static tenon_error error;

static void check(tenon_status status) {
    if (status != TENON_OK) {
        fprintf(stderr, "%s\n", error.message);
        exit(1);
    }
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
    long before_compile = allocations;
    check(tenon_compile(device, program, NULL, &executable, &error));
    bool sees_the_library = allocations > before_compile;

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
    long before_run = allocations;
    check(tenon_run(executable, &call, &error));
    long during_run = allocations - before_run;
    printf("%ld allocations in a warm run; accuracy %.3f\n", during_run, *accuracy);
    return sees_the_library && during_run == 0 && *accuracy > 0.95 ? 0 : 1;
}
