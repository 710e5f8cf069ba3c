// square DEVICE: squares three numbers there, from C++.

#include <cstdio>
#include <cstdlib>

#include <tenon/tenon.h>

static tenon_error error;

static void check(tenon_status status) {
    if (status != TENON_OK) {
        std::fprintf(stderr, "%s\n", error.message);
        std::exit(1);
    }
}

int main(int, char **words) {
    const char text[] = "ENTRY e { x = f32[3] parameter(0) r = f32[3] multiply(x, x) }";
    tenon_runtime *runtime;
    tenon_device *device;
    tenon_program *program;
    tenon_options options;
    tenon_executable *executable;
    check(tenon_runtime_create(nullptr, &runtime, &error));
    check(tenon_device_open(runtime, words[1], &device, &error));
    check(tenon_program_read(text, sizeof text - 1, "square", &program, &error));
    check(tenon_options_initialize(&options, sizeof options, &error));
    options.no_fallback = true;
    check(tenon_compile(device, program, &options, &executable, &error));

    float numbers[] = {1, 2, 3};
    tenon_buffer *input;
    tenon_buffer *result = nullptr;
    tenon_shape shape = tenon_program_parameter(program, 0)->shape;
    check(tenon_buffer_create(device, shape, numbers, &input, &error));
    tenon_call call = {sizeof call, 1, &input, 1, &result};
    check(tenon_run(executable, &call, &error));
    check(tenon_buffer_read(result, numbers, sizeof numbers, &error));
    std::printf("%g %g %g\n", numbers[0], numbers[1], numbers[2]);
}
