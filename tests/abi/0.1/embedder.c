// embedder MANIFESTS DEVICE FALLBACKS: a program as it was written for release 0.1, which must
// never need a change. FALLBACKS is how many operations the device should decline.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tenon/tenon.h"

#define EXPECT(condition) expect(condition, #condition)
#define MUST(call) EXPECT((call) == TENON_OK)

static const char text[] = "HloModule frozen, input_output_alias={ {}: (0, {}, may-alias) }\n"
                           "ENTRY e {\n"
                           "  x = f32[4] parameter(0)\n"
                           "  y = f32[4] parameter(1)\n"
                           "  product = f32[4] multiply(x, y)\n"
                           "  root = f32[4] sqrt(product)\n"
                           "  ROOT sum = f32[4] add(root, y)\n"
                           "}";

static tenon_error error;

static void expect(bool condition, const char *what) {
    if (!condition) {
        fprintf(stderr, "expected %s. The last error: %s\n", what, error.message);
        exit(1);
    }
}

static tenon_program *read_program(void) {
    tenon_program *program;
    EXPECT(tenon_program_read("?", 1, "bad", &program, &error) == TENON_INVALID);
    EXPECT(error.status == TENON_INVALID && strstr(error.message, "bad"));
    MUST(tenon_program_read(text, strlen(text), "good", &program, &error));
    const tenon_port *port = tenon_program_parameter(program, 0);
    EXPECT(port->donation == TENON_MAY_ALIAS && port->alias == 0);
    EXPECT(strcmp(tenon_shape_label(port->shape).text, "f32[4]") == 0);
    return program;
}

// A library with longer options must neither write nor read past these.
static tenon_executable *compile(tenon_device *device, tenon_program *program) {
    struct {
        tenon_options options;
        unsigned char after[256];
    } guarded;
    memset(&guarded, 0xff, sizeof guarded);
    MUST(tenon_options_initialize(&guarded.options, sizeof guarded.options, &error));
    for (size_t i = 0; i < sizeof guarded.after; i++)
        EXPECT(guarded.after[i] == 0xff);
    guarded.options.exact = true;
    tenon_executable *executable;
    MUST(tenon_compile(device, program, &guarded.options, &executable, &error));
    return executable;
}

static void run(tenon_device *device, tenon_executable *executable) {
    tenon_shape shape = {TENON_F32, 1, (int64_t[]){4}};
    tenon_buffer *inputs[2];
    tenon_buffer *result = NULL;
    MUST(tenon_buffer_create(device, shape, (float[]){1, 2, 3, 16}, &inputs[0], &error));
    MUST(tenon_buffer_create(device, shape, (float[]){1, 8, 27, 4}, &inputs[1], &error));
    struct {
        tenon_call call;
        unsigned char after[256];
    } guarded = {{sizeof guarded.call, 2, inputs, 1, &result, (bool[]){true, false}}};
    memset(guarded.after, 0xff, sizeof guarded.after);
    MUST(tenon_run(executable, &guarded.call, &error));
    float sums[4];
    MUST(tenon_buffer_read(result, sums, sizeof sums, &error));
    EXPECT(sums[0] == 2 && sums[1] == 12 && sums[2] == 36 && sums[3] == 12);
    EXPECT(tenon_buffer_is_donated(inputs[0]) && !tenon_buffer_is_donated(inputs[1]));
    tenon_buffer_release(inputs[0]);
    tenon_buffer_release(inputs[1]);
    tenon_buffer_release(result);
}

int main(int count, char **words) {
    EXPECT(count == 4);
    tenon_runtime *runtime;
    tenon_device *device;
    MUST(tenon_runtime_create(words[1], &runtime, &error));
    MUST(tenon_device_open(runtime, words[2], &device, &error));
    tenon_program *program = read_program();
    tenon_executable *executable = compile(device, program);

    const tenon_plan *plan = tenon_executable_plan(executable);
    EXPECT(plan->fallback_count == strtol(words[3], NULL, 10));
    if (plan->fallback_count > 0) {
        EXPECT(strcmp(plan->fallbacks[0]->name, "root") == 0 && plan->fallbacks[0]->line == 6);
        EXPECT(plan->warning_count > 0 && strstr(plan->warnings[0], "this kernel is frozen"));
    }
    run(device, executable);

    tenon_executable_release(executable);
    tenon_program_release(program);
    tenon_runtime_release(runtime);
    return 0;
}
