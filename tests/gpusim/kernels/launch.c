// Checks a kernel's launch, and makes it a command.

#include <limits.h>
#include <string.h>

#include "kernels/kernels.h"
#include "machine/work.h"

enum { LAUNCH_NANOSECONDS = 10000 };
enum { EXTRA_BUFFER = 1, EXTRA_SIZE = 2 };

typedef struct Launch {
    Command command;
    Grid grid;
    unsigned long long arguments[];
} Launch;

static SimStatus check_geometry(const SimLaunch *launch, const GpusimKernel *kernel) {
    unsigned blocks = launch->grid[0], threads = launch->block[0];
    for (int axis = 1; axis < 3; axis++)
        REQUIRE(launch->grid[axis] == 1 && launch->block[axis] == 1,
                "%s: the y and z sizes must be 1", kernel->name);
    REQUIRE(blocks >= 1 && blocks <= INT_MAX, "%s: a grid cannot have %u blocks", kernel->name,
            blocks);
    REQUIRE(threads >= 1 && threads <= kernel->launch_bound,
            "%s: a block of %u threads is empty or over the launch bound, %u", kernel->name,
            threads, kernel->launch_bound);
    REQUIRE(caller()->api->vendor == SIM_CUDA || (uint64_t)blocks * threads <= UINT32_MAX,
            "%s: the grid has 2^32 threads or more", kernel->name);
    REQUIRE(launch->dynamic_shared_bytes == 0, "%s: dynamic shared memory is not simulated",
            kernel->name);
    return SIM_OK;
}

static SimStatus read_extra(const SimLaunch *launch, size_t bytes, void *out_arguments) {
    const void *buffer = NULL;
    const size_t *size = NULL;
    for (void **entry = launch->extra; *entry != launch->extra_end; entry += 2) {
        uintptr_t key = (uintptr_t)entry[0];
        REQUIRE(key == EXTRA_BUFFER || key == EXTRA_SIZE, "%p is no marker for `extra`", entry[0]);
        if (key == EXTRA_BUFFER)
            buffer = entry[1];
        else
            size = entry[1];
    }
    REQUIRE(size && *size == bytes && (buffer || bytes == 0),
            "`extra` must give a buffer of exactly %zu bytes", bytes);
    if (bytes > 0)
        memcpy(out_arguments, buffer, bytes);
    return SIM_OK;
}

static SimStatus read_arguments(const SimLaunch *launch, size_t count, unsigned long long *out) {
    REQUIRE(!launch->parameters || !launch->extra, "both kernelParams and `extra` are given");
    if (launch->extra)
        return read_extra(launch, count * sizeof *out, out);
    for (size_t i = 0; i < count; i++) {
        REQUIRE(launch->parameters && launch->parameters[i], "argument %zu is missing", i);
        memcpy(&out[i], launch->parameters[i], sizeof *out);
    }
    return SIM_OK;
}

static SimStatus translate_pointers(Launch *launch) {
    const GpusimKernel *kernel = launch->grid.kernel;
    for (size_t i = 0; kernel->parameters[i]; i++) {
        if (kernel->parameters[i] != 'p' || launch->arguments[i] == 0)
            continue;
        char role[128], *host;
        snprintf(role, sizeof role, "argument %zu of %s", i, kernel->name);
        TRY(use_memory(&launch->command, role, launch->arguments[i], 0, SPACE_DEVICE | SPACE_PINNED,
                       &host));
        launch->arguments[i] = (uintptr_t)host;
    }
    return SIM_OK;
}

static SimStatus run_launch(const Command *command) {
    counts.kernel_launches++;
    return run_grid(&((const Launch *)command)->grid);
}

SimStatus sim_launch(const SimLaunch *request) {
    FIND(Function, function, "function", request->function);
    const GpusimKernel *kernel = function->kernel;
    TRY(check_geometry(request, kernel));
    SimProperties properties = properties_of(caller()->device);
    size_t count = strlen(kernel->parameters);

    Launch *launch = command_create(COMMAND_KERNEL,
                                    sizeof *launch + count * sizeof *launch->arguments, run_launch);
    launch->grid = (Grid){kernel,           function->thread,  launch->arguments,
                          request->grid[0], request->block[0], properties.warp_size};
    int64_t threads = (int64_t)launch->grid.blocks * launch->grid.threads;
    launch->command.nanoseconds = LAUNCH_NANOSECONDS + threads / properties.multiprocessors;
    launch->command.object.kind = kernel->name;
    command_use(&launch->command, function->module);

    SimStatus prepared = read_arguments(request, count, launch->arguments);
    if (prepared == SIM_OK)
        prepared = translate_pointers(launch);
    return command_submit(&launch->command, prepared, request->stream);
}
