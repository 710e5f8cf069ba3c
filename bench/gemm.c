// Times f32 matrix products on Tenon's cpu device and on OpenBLAS, in turns, and prints both.
//
// This is the measure by which the plugin keeps its own GEMM. OpenBLAS is opened at run time:
//     bench-gemm [LIBRARY [SYMBOL]]

#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tenon/tenon.h"

enum { ROW_MAJOR = 101, AS_IS = 111, TRANSPOSED = 112, ROUNDS = 5 };

typedef void Sgemm(int order, int a_form, int b_form, int m, int n, int k, float alpha,
                   const float *a, int a_stride, const float *b, int b_stride, float beta, float *c,
                   int c_stride);

typedef struct Case {
    int batch, m, n, k;
    bool a_transposed, b_transposed;
} Case;

static const Case cases[] = {
    {1, 128, 128, 128},
    {1, 512, 512, 512},
    {1, 1000, 1000, 1000},
    {1, 2048, 2048, 2048},
    {1, 1024, 1024, 1024, true},
    {1, 1024, 1024, 1024, false, true},
    {1, 128, 1024, 1024},
    {1, 8, 512, 256},
    {1, 16, 4096, 1024},
    {1, 1, 2048, 2048},
    {1, 4096, 32, 512},
    {1, 64, 64, 16384, true},
    {64, 64, 64, 64},
    {16, 128, 128, 64, false, true},
    {8, 512, 64, 512},
};

typedef struct Contest {
    Case shape;
    Sgemm *sgemm;
    float *arrays[4]; // A, B, Tenon's C and OpenBLAS's
    tenon_buffer *buffers[3];
    tenon_executable *executable;
} Contest;

static tenon_error error;

static void require(tenon_status status) {
    if (status == TENON_OK)
        return;
    fprintf(stderr, "%s\n", error.message);
    exit(1);
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void run_tenon(Contest *contest) {
    tenon_call call = {sizeof call, 2, contest->buffers, 1, contest->buffers + 2};
    require(tenon_run(contest->executable, &call, &error));
}

static void run_openblas(Contest *contest) {
    Case c = contest->shape;
    for (size_t i = 0; i < (size_t)c.batch; i++)
        contest->sgemm(ROW_MAJOR, c.a_transposed ? TRANSPOSED : AS_IS,
                       c.b_transposed ? TRANSPOSED : AS_IS, c.m, c.n, c.k, 1,
                       contest->arrays[0] + i * c.m * c.k, c.a_transposed ? c.m : c.k,
                       contest->arrays[1] + i * c.k * c.n, c.b_transposed ? c.k : c.n, 0,
                       contest->arrays[3] + i * c.m * c.n, c.n);
}

// The pause lets the other side's threads stop spinning.
static double best_rate(Contest *contest, void (*run)(Contest *)) {
    nanosleep(&(struct timespec){.tv_nsec = 150000000}, NULL);
    double best = INFINITY;
    for (double start = seconds(), before = start; before - start < 0.1; before = seconds()) {
        run(contest);
        best = fmin(best, seconds() - before);
    }
    Case c = contest->shape;
    return 2e-9 * c.batch * c.m * c.n * c.k / best;
}

static void prepare(Contest *contest, tenon_device *device) {
    Case c = contest->shape;
    char text[512];
    int length =
        snprintf(text, sizeof text,
                 "ENTRY main { a = f32[%d,%d,%d] parameter(0) b = f32[%d,%d,%d] parameter(1)\n"
                 "c = f32[%d,%d,%d] dot(a, b), lhs_batch_dims={0}, rhs_batch_dims={0}, "
                 "lhs_contracting_dims={%d}, rhs_contracting_dims={%d} }",
                 c.batch, c.a_transposed ? c.k : c.m, c.a_transposed ? c.m : c.k, c.batch,
                 c.b_transposed ? c.n : c.k, c.b_transposed ? c.k : c.n, c.batch, c.m, c.n,
                 c.a_transposed ? 1 : 2, c.b_transposed ? 2 : 1);
    tenon_program *program;
    require(tenon_program_read(text, length, "gemm", &program, &error));
    require(tenon_compile(device, program, NULL, &contest->executable, &error));
    for (int i = 0; i < 4; i++) {
        tenon_shape shape =
            (i < 2 ? tenon_program_parameter(program, i) : tenon_program_result(program, 0))->shape;
        if (posix_memalign((void **)&contest->arrays[i], 64, tenon_shape_bytes(shape)) != 0)
            exit(1);
        // Small whole numbers, so that both sides must agree exactly.
        for (int64_t k = 0; k < tenon_shape_elements(shape); k++)
            contest->arrays[i][k] = (float)((k * 7 + i) % 11 - 5);
        if (i < 3)
            require(
                tenon_buffer_wrap(device, shape, contest->arrays[i], &contest->buffers[i], &error));
    }
    tenon_program_release(program);
}

static double compare(Contest *contest) {
    Case c = contest->shape;
    double ours = 0;
    double theirs = 0;
    for (int round = 0; round < ROUNDS; round++) {
        ours = fmax(ours, best_rate(contest, run_tenon));
        theirs = fmax(theirs, best_rate(contest, run_openblas));
    }
    for (size_t i = 0; i < (size_t)c.batch * c.m * c.n; i++) {
        if (contest->arrays[2][i] != contest->arrays[3][i]) {
            fprintf(stderr, "the results differ at element %zu\n", i);
            exit(1);
        }
    }
    printf("%5d %5d %5d %5d  %c%c %9.1f %9.1f %7.2f\n", c.batch, c.m, c.n, c.k,
           c.a_transposed ? 'T' : 'N', c.b_transposed ? 'T' : 'N', ours, theirs, ours / theirs);
    return ours / theirs;
}

int main(int count, char **words) {
    void *library = dlopen(count > 1 ? words[1] : "libopenblas.so.0", RTLD_NOW);
    void *symbol = library ? dlsym(library, count > 2 ? words[2] : "cblas_sgemm") : NULL;
    if (!symbol) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    tenon_runtime *runtime;
    tenon_device *device;
    require(tenon_runtime_create(NULL, &runtime, &error));
    require(tenon_device_open(runtime, "cpu", &device, &error));
    printf("GFLOP/s with %s\nbatch     m     n     k         Tenon  OpenBLAS   ratio\n",
           tenon_device_description(device));
    const int case_count = sizeof cases / sizeof *cases;
    double log_sum = 0;
    for (int i = 0; i < case_count; i++) {
        Contest contest = {.shape = cases[i]};
        memcpy(&contest.sgemm, &symbol, sizeof symbol);
        prepare(&contest, device);
        log_sum += log(compare(&contest));
        tenon_executable_release(contest.executable);
        for (int k = 0; k < 3; k++)
            tenon_buffer_release(contest.buffers[k]);
        for (int k = 0; k < 4; k++)
            free(contest.arrays[k]);
    }
    printf("geometric mean of the ratios: %.2f\n", exp(log_sum / case_count));
    tenon_runtime_release(runtime);
    return 0;
}
