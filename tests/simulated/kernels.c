// Generated kernels at the limits of a launch, compared with reference mode.

#include <stdio.h>
#include <stdlib.h>

#include "random/generator.h"
#include "simulated/fixture.h"

static void expect_as_reference(Setting setting, const char *text) {
    tenon_error error;
    tenon_status status = check_text((Setting[2]){setting}, text, 0, &error);
    cr_expect_eq(status, TENON_OK, "%s: %s", setting.device, error.message);
    cr_expect_eq(count_of("violations") + count_of("faults"), 0);
}

// ---- Groups ------------------------------------------------------------------------------------

// A tile's first loop writes the sums to shared memory, and its last reads other threads' sums.
static const char centring[] =
    "add { a = s32[] parameter(0) b = s32[] parameter(1) c = s32[] add(a, b) }\n"
    "ENTRY e { x = s32[40001,36] parameter(0) z = s32[] constant(0)"
    " s = s32[40001] reduce(x, z), dimensions={1}, to_apply=add"
    " b = s32[40001,36] broadcast(s), dimensions={0} r = s32[40001,36] subtract(x, b) }";

// With one multiprocessor there are fewer blocks than tiles. The simulator lets a warp run as far
// as it can, so without a barrier one starts on the next tile while the others have yet to read.
Test(kernels, a_block_finishes_one_tile_before_it_starts_the_next) {
    set_knob("GPUSIM_MULTIPROCESSORS", "1");
    expect_as_reference((Setting){"cuda:0", .is_gpu = true}, centring);
    expect_as_reference((Setting){"rocm:0", .is_gpu = true}, centring);
}

// ---- Arguments ---------------------------------------------------------------------------------

static void print_each(FILE *out, int count, const char *separator, const char *stem) {
    for (int i = 0; i < count; i++)
        fprintf(out, "%s%s%d", i ? separator : "", stem, i);
}

static void print_tuple(FILE *out, int count, const char *shape) {
    fputs("r = (", out);
    for (int i = 0; i < count; i++)
        fprintf(out, "%s%s", i ? ", " : "", shape);
    fputs(") ", out);
}

// One reduction of many arrays. They have the same initial value, and the caller frees the text.
static char *wide_reduction(int arrays) {
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    fputs("sums {\n", out);
    for (int i = 0; i < arrays; i++)
        fprintf(out,
                "a%d = s32[] parameter(%d) b%d = s32[] parameter(%d) c%d = s32[] add(a%d, b%d)\n",
                i, i, i, arrays + i, i, i, i);
    print_tuple(out, arrays, "s32[]");
    fputs("tuple(", out);
    print_each(out, arrays, ", ", "c");
    fputs(") }\nENTRY e {\n", out);
    for (int i = 0; i < arrays; i++)
        fprintf(out, "x%d = s32[2,64] parameter(%d)\n", i, i);
    fputs("z = s32[] constant(0)\n", out);
    print_tuple(out, arrays, "s32[2]");
    fputs("reduce(", out);
    print_each(out, arrays, ", ", "x");
    for (int i = 0; i < arrays; i++)
        fputs(", z", out);
    fputs("), dimensions={1}, to_apply=sums }", out);
    fclose(out);
    return text;
}

// A launch has at most 480 arguments, and each array may need four.
Test(kernels, a_loop_with_too_many_arrays_for_a_launch_falls_back) {
    char *fitting = wide_reduction(120);
    char *too_wide = wide_reduction(250);
    expect_as_reference((Setting){"cuda:0", .is_gpu = true}, fitting);
    expect_as_reference((Setting){"cuda:0"}, too_wide);
    free(fitting);
    free(too_wide);
}

// ---- Targets -----------------------------------------------------------------------------------

Test(kernels, a_target_is_opened_once) {
    tenon_runtime *runtime = runtime_for(&(Setting){"cuda"});
    const char *const targets[] = {"sm_80", "sm_90", "sm_80"};
    tenon_device *devices[COUNT_OF(targets)];
    tenon_error error;
    for (int i = 0; i < COUNT_OF(targets); i++)
        must(tenon_device_open_target(runtime, targets[i], &devices[i], &error), &error);
    cr_expect(devices[0] != devices[1] && devices[0] == devices[2]);
}
