// NVRTC, which makes a cubin for the very device, so that the driver has nothing left to compile.

#include <ctype.h>
#include <nvrtc.h>
#include <stdlib.h>
#include <string.h>

#include "cuda/cuda_vendor.h"

enum { MAX_ARCHITECTURES = 64 };

// clang-format off
#define FUNCTIONS(X) \
    X(nvrtcVersion) X(nvrtcGetErrorString) X(nvrtcGetNumSupportedArchs) X(nvrtcGetSupportedArchs) \
    X(nvrtcCreateProgram) X(nvrtcDestroyProgram) X(nvrtcCompileProgram) X(nvrtcGetProgramLogSize) \
    X(nvrtcGetProgramLog) X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN)
// clang-format on
DECLARE_FUNCTIONS(FUNCTIONS);

static tenon_status check(nvrtcResult result, tenon_error *error) {
    if (result == NVRTC_SUCCESS)
        return TENON_OK;
    plugin_fail(error, TENON_DEVICE_FAILED, "NVRTC failed with %s",
                api.nvrtcGetErrorString(result));
    return TENON_DEVICE_FAILED;
}

// ---- Targets -----------------------------------------------------------------------------------

// The counts of multiprocessors are the A100's and the H100's.
static bool describe_target(const char *target, Gpu *gpu) {
    if (strncmp(target, "sm_", strlen("sm_")) != 0)
        return false;
    gpu->chip = (Chip){32, strtol(target + strlen("sm_"), NULL, 10) < 90 ? 108 : 132};
    return true;
}

static tenon_status check_architecture(const Gpu *gpu, const Version *version, tenon_error *error) {
    int count;
    int numbers[MAX_ARCHITECTURES];
    TRY(check(api.nvrtcGetNumSupportedArchs(&count), error));
    TRY(check(count <= MAX_ARCHITECTURES ? api.nvrtcGetSupportedArchs(numbers)
                                         : NVRTC_ERROR_INTERNAL_ERROR,
              error));
    char known[8 * MAX_ARCHITECTURES] = "";
    for (int i = 0; i < count; i++) {
        char *name = known + strlen(known);
        snprintf(name, sizeof known - strlen(known), " sm_%d", numbers[i]);
        if (strcmp(name + 1, gpu->architecture) == 0)
            return TENON_OK;
    }
    return plugin_fail(error, gpu->index < 0 ? TENON_INVALID : TENON_DEVICE_FAILED,
                       "%s does not know %s; it knows%s", version->text, gpu->architecture, known);
}

static tenon_status load(const Gpu *gpu, Version *out_version, tenon_error *error) {
    TRY(load_toolkit_library(&shared_object, "libnvrtc.so.13", "libnvrtc.so.12", error));
    int major;
    int minor;
    TRY(check(api.nvrtcVersion(&major, &minor), error));
    snprintf(out_version->text, sizeof out_version->text, "NVRTC %d.%d", major, minor);
    int driver = cuda_driver_version();
    if (gpu->index >= 0 && driver / 1000 < major)
        return plugin_fail(error, TENON_DEVICE_FAILED,
                           "the driver is for CUDA %d.%d, which is too old for what %s makes",
                           driver / 1000, driver % 1000 / 10, out_version->text);
    return check_architecture(gpu, out_version, error);
}

// ---- Translating -------------------------------------------------------------------------------

static tenon_status compile(nvrtcProgram program, Translation *translation, tenon_error *error) {
    char architecture[80];
    snprintf(architecture, sizeof architecture, "--gpu-architecture=%s", translation->architecture);
    const char *options[] = {architecture, "--ptxas-options=-v", "--fmad=false"};
    int count = COUNT_OF(options) - (translation->exact ? 0 : 1); // the last is for exactness
    nvrtcResult result = api.nvrtcCompileProgram(program, count, options);
    size_t log_bytes;
    TRY(check(api.nvrtcGetProgramLogSize(program, &log_bytes), error));
    if (!(translation->log = calloc(log_bytes + 1, 1)))
        return fail_for_memory(error);
    TRY(check(api.nvrtcGetProgramLog(program, translation->log), error));
    if (result == NVRTC_ERROR_COMPILATION)
        return fail_to_translate(translation, "NVRTC", error);
    TRY(check(result, error));
    TRY(check(api.nvrtcGetCUBINSize(program, &translation->image_bytes), error));
    if (!(translation->image = malloc(translation->image_bytes + 1)))
        return fail_for_memory(error);
    return check(api.nvrtcGetCUBIN(program, translation->image), error);
}

static tenon_status translate(Translation *translation, tenon_error *error) {
    nvrtcProgram program;
    TRY(check(api.nvrtcCreateProgram(&program, translation->source, "kernels.cu", 0, NULL, NULL),
              error));
    tenon_status status = compile(program, translation, error);
    api.nvrtcDestroyProgram(&program);
    return status;
}

// ---- The assembler's report --------------------------------------------------------------------

static int number_before(const char *start, const char *end, const char *words, int otherwise) {
    const char *at = strstr(start, words);
    if (!at || (end && at > end))
        return otherwise;
    while (at > start && isdigit((unsigned char)at[-1]))
        at--;
    return (int)strtol(at, NULL, 10);
}

static void measure(const Translation *translation, tenon_function *function) {
    char heading[128];
    snprintf(heading, sizeof heading, "Function properties for %s\n", function->name);
    const char *start = strstr(translation->log, heading);
    if (!start)
        return;
    const char *end = strstr(start, "Compiling entry function");
    function->registers = number_before(start, end, " registers", -1);
    function->spill_bytes = number_before(start, end, " bytes spill stores", -1);
    function->shared_bytes = number_before(start, end, " bytes smem", 0);
}

const KernelCompiler nvrtc_compiler = {
    .source_suffix = "cu",
    .image_suffix = "cubin",
    .preamble =
        "#define SHUFFLE(way, value, distance) __shfl##way##_sync(0xffffffffu, value, distance)\n",
    .describe_target = describe_target,
    .load = load,
    .translate = translate,
    .measure = measure,
};
