// Kernels: they compute, and their mistakes are caught.

#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check/cuda_check.h"

enum { THREADS = 128, BLOCKS = 16, COUNT = THREADS * BLOCKS };

#define KERNEL(name) "__global__ void __launch_bounds__(128) " name "(float *p, long long n) {\n"

// clang-format off
static const char source[] =
    "typedef struct __attribute__((aligned(16))) { float lanes[4]; } Vector;\n"
    "#define t threadIdx.x\n"
    "static __device__ inline float across(float v, int m) {\n"
    "    return __uint_as_float(__shfl_xor_sync(0xffffffffu, (int)__float_as_uint(v), m));\n"
    "}\n"
    // Sums each block's elements into its first. It has its barrier only if n is not 0.
    KERNEL("sum") "    __shared__ float parts[4];\n"
    "    float *own = p + blockIdx.x * blockDim.x, v = own[t];\n"
    "    for (int m = 16; m > 0; m /= 2) v += across(v, m);\n"
    "    if (t % 32 == 0) parts[t / 32] = v;\n"
    "    if (n) __syncthreads();\n"
    "    if (t == 0) own[0] = parts[0] + parts[1] + parts[2] + parts[3];\n"
    "}\n"
    // Odd warps leave at once; in the others, lanes add up their distance from the one below.
    KERNEL("shift") "    if (t / 32 % 2) return;\n"
    "    atomicAdd(p, (float)(t - __shfl_up_sync(0xffffffffu, (int)t, n)));\n"
    "}\n"
    KERNEL("store") "p[n] = sqrtf(4); }\n"
    KERNEL("load") "p[0] = p[n]; }\n"
    KERNEL("vector") "Vector v = *(const Vector *)(p + n); p[0] = v.lanes[1]; }\n"
    KERNEL("shared") "__shared__ float s[4]; s[n] = 1; p[0] = s[0]; }\n"
    KERNEL("local") "float a[4] = {0}; a[n] = 1; p[0] = a[0]; }\n"
    KERNEL("barrier") "if (t >= n) __syncthreads(); }\n"
    KERNEL("shuffle") "if (t >= n) p[t] = across(1, 1); }\n"
    KERNEL("square") "p[0] = (int)n * (int)n; }\n"
    KERNEL("power") "p[0] = 1u << n; }\n"
    KERNEL("divide") "p[0] = 8 / n; }\n";
// clang-format on

static CUmodule module;

// The caller frees the image, which is NULL after a failure whose log must have that text.
static char *compile(const char *text, const char *option, const char *complaint, size_t *bytes) {
    nvrtcProgram program;
    const char *options[] = {"--gpu-architecture=sm_80", option};
    OK(nvrtcCreateProgram(&program, text, "check", 0, NULL, NULL));
    bool compiled = nvrtcCompileProgram(program, 2, options) == NVRTC_SUCCESS;
    OK((compiled ? nvrtcGetCUBINSize : nvrtcGetProgramLogSize)(program, bytes));
    char *output = malloc(*bytes);
    OK((compiled ? nvrtcGetCUBIN : nvrtcGetProgramLog)(program, output));
    OK(nvrtcDestroyProgram(&program));
    if (!compiled)
        fputs(output, stderr);
    CHECK(compiled ? !complaint : complaint && strstr(output, complaint));
    if (compiled)
        return output;
    free(output);
    return NULL;
}

static CUresult launch(const char *name, unsigned blocks, unsigned threads, void *p, long long n) {
    CUfunction function;
    OK(cuModuleGetFunction(&function, module, name));
    void *arguments[] = {&p, &n};
    return cuLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, stream, arguments, NULL);
}

static int count_wrong_sums(bool with_barrier) {
    float values[COUNT], results[COUNT];
    fill_with_integers(values, COUNT, 0);
    void *memory = device_create(values, sizeof values);
    OK(launch("sum", BLOCKS, THREADS, memory, with_barrier));
    OK(device_read(results, memory, sizeof results));
    device_destroy(memory);
    int wrong = 0;
    for (int first = 0; first < COUNT; first += THREADS) {
        float sum = 0;
        for (int i = 0; i < THREADS; i++)
            sum += values[first + i];
        wrong += results[first] != sum;
    }
    return wrong;
}

static void a_missing_barrier_gives_wrong_sums(void) {
    EQUAL(count_wrong_sums(true), 0);
    CHECK(count_wrong_sums(false) > 0);
    EQUAL(gpusim_count("kernel_launches"), 2);
}

static void whole_warps_may_leave_early(void) {
    void *memory = device_create(&(float){0}, sizeof(float));
    OK(launch("shift", BLOCKS, THREADS, memory, 3));
    CHECK(device_holds(memory, &(float){BLOCKS * 2 * (32 - 3) * 3}, 1));
    device_destroy(memory);
}

static void mistakes_become_sticky_errors(void) {
    enum { ELEMENTS = THREADS + 1 };
    static const struct {
        const char *kernel;
        long long harmless, harmful;
        CUresult error;
    } mistakes[] = {
        {"store", ELEMENTS - 1, ELEMENTS, CUDA_ERROR_ILLEGAL_ADDRESS},
        {"store", 0, -1, CUDA_ERROR_ILLEGAL_ADDRESS},
        {"load", ELEMENTS - 1, ELEMENTS + 3, CUDA_ERROR_ILLEGAL_ADDRESS},
        {"vector", 4, 2, CUDA_ERROR_MISALIGNED_ADDRESS},
        {"shared", 3, 4, CUDA_ERROR_ILLEGAL_ADDRESS},
        {"local", 3, 4, CUDA_ERROR_ILLEGAL_ADDRESS},
        {"barrier", 0, 32, CUDA_ERROR_LAUNCH_FAILED},
        {"shuffle", 32, 1, CUDA_ERROR_LAUNCH_FAILED},
        {"square", 1 << 15, 1 << 16, CUDA_ERROR_LAUNCH_FAILED},
        {"power", 31, 32, CUDA_ERROR_LAUNCH_FAILED},
        {"divide", 1, 0, CUDA_ERROR_LAUNCH_FAILED},
    };
    void *memory = device_create(NULL, ELEMENTS * sizeof(float));
    for (size_t i = 0; i < sizeof mistakes / sizeof *mistakes; i++) {
        OK(launch(mistakes[i].kernel, 2, THREADS, memory, mistakes[i].harmless));
        OK(cuStreamSynchronize(stream));
        OK(launch(mistakes[i].kernel, 2, THREADS, memory, mistakes[i].harmful));
        EQUAL(cuStreamSynchronize(stream), mistakes[i].error);
        EQUAL(cuMemsetD8Async(address_of(memory), 0, 1, stream), mistakes[i].error);
        gpusim_revive();
    }
    device_destroy(memory);
}

static void bad_launches_are_refused(void) {
    float on_host;
    void *memory = device_create(NULL, sizeof(float));
    VIOLATES(launch("store", 0, 1, memory, 0), CUDA_ERROR_INVALID_VALUE);
    VIOLATES(launch("store", 1U << 31, 1, memory, 0), CUDA_ERROR_INVALID_VALUE);
    VIOLATES(launch("store", 1, THREADS + 1, memory, 0), CUDA_ERROR_INVALID_VALUE);
    VIOLATES(launch("store", 1, 1, &on_host, 0), CUDA_ERROR_INVALID_VALUE);
    OK(launch("store", 1, 1, memory, 0));
    VIOLATES(cuModuleUnload(module), CUDA_ERROR_INVALID_VALUE);
    CHECK(device_holds(memory, &(float){2}, 1));
    device_destroy(memory);
}

static void refuse(const char *text, const char *option, const char *complaint) {
    size_t bytes;
    free(compile(text, option, complaint, &bytes));
}

static void bad_programs_are_refused(void) {
    refuse(KERNEL("k") "}", "-O3", "unrecognized option -O3");
    refuse(KERNEL("k") "p[0] = __shfl_xor(1, 1); }", "--fmad=false", "__shfl_xor");
    refuse(KERNEL("k") "__shared__ char s[49153]; }", "--fmad=false", "49153 bytes of shared");
    refuse("__global__ void __launch_bounds__(1) k(int n) {}", "--fmad=false", "must have 8 bytes");

    char many[8192] = "__global__ void __launch_bounds__(1) k(";
    for (int i = 0; i < 513; i++)
        sprintf(many + strlen(many), "int *p%d%s", i, i < 512 ? ", " : ") {}");
    refuse(many, "--fmad=false", "4096 bytes of parameters");
}

static void bad_images_are_refused(void) {
    size_t bytes;
    char *image = compile(KERNEL("k") "}", "--gpu-architecture=sm_90", NULL, &bytes);
    CHECK(image);
    CUmodule loaded;
    EQUAL(cuModuleLoadData(&loaded, image), CUDA_ERROR_NO_BINARY_FOR_GPU);
    for (size_t place = 0; place < bytes; place = 2 * place + 1) {
        image[place] ^= 1;
        EQUAL(cuModuleLoadData(&loaded, image), CUDA_ERROR_INVALID_IMAGE);
        image[place] ^= 1;
    }
    free(image);
}

// Small programs are optimized and large ones are not, so both kinds are tried.
static void check_padded_to(int length) {
    char *text;
    size_t bytes;
    CHECK(asprintf(&text, "%-*s", length, source) > 0);
    char *image = compile(text, "--fmad=false", NULL, &bytes);
    OK(cuModuleLoadData(&module, image));
    free(image);
    free(text);
    RUN(a_missing_barrier_gives_wrong_sums);
    RUN(whole_warps_may_leave_early);
    RUN(mistakes_become_sticky_errors);
    RUN(bad_launches_are_refused);
    OK(cuModuleUnload(module));
}

void check_kernels(void) {
    check_padded_to(0);
    check_padded_to(64 << 10);
    RUN(bad_programs_are_refused);
    RUN(bad_images_are_refused);
}
