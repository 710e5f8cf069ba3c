// Compiles whatever verifies for a GPU: its fusion, its streams and the source of its kernels.

#include "base/table.h"
#include "fuzz/fuzz.h"
#include "support/harness.h"

static tenon_device *open_target(const char *target) {
    static tenon_runtime *runtime;
    tenon_error error;
    if (!runtime)
        must(tenon_runtime_create(BUILT_PLUGINS ":" TEST_PLUGINS "/paper", &runtime, &error),
             &error);
    tenon_device *device;
    must(tenon_device_open_target(runtime, target, &device, &error), &error);
    return device;
}

// A hash of the input chooses the target and the options.
void fuzz(const char *bytes, size_t size) {
    tenon_program *program = read_if_short(bytes, size);
    if (!program)
        return;
    uint64_t choices = hash_bytes(0, bytes, size);
    tenon_device *device = open_target(choices & 1 ? "paper64" : "paper32");
    tenon_options options =
        options_for(&(Setting){.threads = 1, .exact = choices & 2, .deterministic = choices & 4});
    options.no_folding = choices & 8;
    tenon_executable *executable;
    tenon_error error;
    is_accepted(tenon_compile(device, program, &options, &executable, &error), &error);
    tenon_executable_release(executable);
    tenon_program_release(program);
}
