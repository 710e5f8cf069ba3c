// cuBLASLt: its products are right, and each planted algorithm is wrong in its own way.

#include <cublasLt.h>
#include <pthread.h>
#include <stdatomic.h>

#include "check/cuda_check.h"

enum { MAX_RESULTS = 16, GUARD = 256, WORKSPACE_BYTES = 1024 };

// The result and the workspace, between guards.
typedef struct Arena {
    char before[GUARD];
    float d[GEMM_D_COUNT];
    char after[GUARD - GEMM_D_COUNT * sizeof(float)];
    char workspace[WORKSPACE_BYTES], after_workspace[GUARD];
} Arena;

typedef struct Product {
    cublasLtHandle_t handle;
    cublasLtMatmulDesc_t description;
    cublasLtMatrixLayout_t a_layout, b_layout, d_layout;
    void *a, *b;
    char *arena;
} Product;

static cublasLtMatrixLayout_t layout_create(cudaDataType type, int rows, int columns, bool shared) {
    cublasLtMatrixLayout_t layout;
    int32_t batch = GEMM_BATCH;
    int64_t stride = shared ? 0 : rows * columns;
    OK(cublasLtMatrixLayoutCreate(&layout, type, rows, columns, rows));
    OK(cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batch, 4));
    OK(cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                        &stride, 8));
    return layout;
}

// The values are integers from -3 to 3.
static void *operand_create(cudaDataType type, const float *values, size_t count) {
    static const uint16_t halves[] = {0xc200, 0xc000, 0xbc00, 0, 0x3c00, 0x4000, 0x4200};
    static const uint16_t bfloats[] = {0xc040, 0xc000, 0xbf80, 0, 0x3f80, 0x4000, 0x4040};
    if (type == CUDA_R_32F)
        return device_create(values, count * sizeof *values);
    uint16_t narrow[MAX_ELEMENTS];
    for (size_t i = 0; i < count; i++)
        narrow[i] = (type == CUDA_R_16F ? halves : bfloats)[(int)values[i] + 3];
    return device_create(narrow, count * sizeof *narrow);
}

static Product product_create(const GemmCase *problem, cudaDataType type) {
    Product product = {.a_layout = layout_create(type, GEMM_K, GEMM_M, false),
                       .b_layout = layout_create(type, GEMM_K, GEMM_N, true),
                       .d_layout = layout_create(CUDA_R_32F, GEMM_M, GEMM_N, false),
                       .a = operand_create(type, problem->a, GEMM_A_COUNT),
                       .b = operand_create(type, problem->b, GEMM_B_COUNT),
                       .arena = device_create(NULL, sizeof(Arena))};
    OK(cublasLtCreate(&product.handle));
    OK(cublasLtMatmulDescCreate(&product.description, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    OK(cublasLtMatmulDescSetAttribute(product.description, CUBLASLT_MATMUL_DESC_TRANSA,
                                      &(int32_t){CUBLAS_OP_T}, 4));
    return product;
}

static void product_destroy(const Product *product) {
    OK(cublasLtDestroy(product->handle));
    OK(cublasLtMatmulDescDestroy(product->description));
    OK(cublasLtMatrixLayoutDestroy(product->a_layout));
    OK(cublasLtMatrixLayoutDestroy(product->b_layout));
    OK(cublasLtMatrixLayoutDestroy(product->d_layout));
    device_destroy(product->a);
    device_destroy(product->b);
    device_destroy(product->arena);
}

static int suggest(const Product *product, uint64_t workspace_bytes, uint32_t alignment,
                   cublasLtMatmulHeuristicResult_t *results) {
    cublasLtMatmulPreference_t preference;
    int count;
    OK(cublasLtMatmulPreferenceCreate(&preference));
    OK(cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                            &workspace_bytes, 8));
    OK(cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES,
                                            &alignment, 4));
    OK(cublasLtMatmulAlgoGetHeuristic(product->handle, product->description, product->a_layout,
                                      product->b_layout, product->d_layout, product->d_layout,
                                      preference, MAX_RESULTS, results, &count));
    OK(cublasLtMatmulPreferenceDestroy(preference));
    return count;
}

static int enqueue(const Product *product, const cublasLtMatmulAlgo_t *algorithm, size_t shift,
                   size_t workspace_bytes) {
    char *d = product->arena + offsetof(Arena, d) + shift;
    return cublasLtMatmul(product->handle, product->description, &(float){1}, product->a,
                          product->a_layout, product->b, product->b_layout, &(float){0}, d,
                          product->d_layout, d, product->d_layout, algorithm,
                          product->arena + offsetof(Arena, workspace), workspace_bytes, stream);
}

// Gives the time on the device's clock.
static float run(const Product *product, const cublasLtMatmulAlgo_t *algorithm, Arena *out_arena) {
    CUevent start = event_create(), end = event_create();
    float time;
    OK(cuMemsetD8Async(address_of(product->arena), 0, sizeof(Arena), stream));
    OK(cuEventRecord(start, stream));
    OK(enqueue(product, algorithm, 0, WORKSPACE_BYTES));
    OK(cuEventRecord(end, stream));
    OK(device_read(out_arena, product->arena, sizeof(Arena)));
    OK(cuEventElapsedTime(&time, start, end));
    OK(cuEventDestroy(start));
    OK(cuEventDestroy(end));
    return time;
}

static int count_wrong(const Arena *arena, const GemmCase *problem) {
    int wrong = 0;
    for (int i = 0; i < GEMM_D_COUNT; i++)
        wrong += arena->d[i] != problem->d[i];
    return wrong;
}

static void products_are_right(void) {
    static const cudaDataType types[] = {CUDA_R_32F, CUDA_R_16F, CUDA_R_16BF};
    GemmCase problem = gemm_case();
    for (int t = 0; t < 3; t++) {
        Product product = product_create(&problem, types[t]);
        cublasLtMatmulHeuristicResult_t results[MAX_RESULTS];
        int count = suggest(&product, WORKSPACE_BYTES, 256, results);
        CHECK(count > 2);
        for (int i = 0; i < count; i++) {
            Arena arena;
            run(&product, &results[i].algo, &arena);
            EQUAL(count_wrong(&arena, &problem), 0);
            EQUAL(arena.workspace[0] != 0, results[i].workspaceSize > 0);
        }
        product_destroy(&product);
    }
}

static void promises_are_held_to(void) {
    GemmCase problem = gemm_case();
    Product product = product_create(&problem, CUDA_R_32F);
    cublasLtMatmulHeuristicResult_t results[MAX_RESULTS];
    EQUAL(suggest(&product, 0, 4, results), 1);
    OK(enqueue(&product, &results[0].algo, 4, 0));
    int last = suggest(&product, WORKSPACE_BYTES, 256, results) - 1;
    VIOLATES(enqueue(&product, &results[last].algo, 4, WORKSPACE_BYTES),
             CUBLAS_STATUS_INVALID_VALUE);
    VIOLATES(enqueue(&product, &results[last].algo, 0, 256), CUBLAS_STATUS_INVALID_VALUE);
    OK(cuStreamSynchronize(stream));

    cublasLtMatmulHeuristicResult_t checked;
    for (int damaged = 0; damaged < 2; damaged++) {
        results[last].algo.data[0] += damaged;
        EQUAL(cublasLtMatmulAlgoCheck(product.handle, product.description, product.a_layout,
                                      product.b_layout, product.d_layout, product.d_layout,
                                      &results[last].algo, &checked),
              damaged ? CUBLAS_STATUS_INVALID_VALUE : 0);
        CHECK(checked.workspaceSize == results[last].workspaceSize);
    }
    product_destroy(&product);
}

static void plants_misbehave_and_are_fastest(void) {
    enum { OVERRUN, UNDERRUN, WORKSPACE, INPUT, WRONG, IDLE, PLANTS };
    GemmCase problem = gemm_case();
    set_knob("GPUSIM_PLANT", "all");
    float slowest_plant = 0;
    for (int i = 0, count = 1; i < count; i++) {
        Product product = product_create(&problem, CUDA_R_32F);
        cublasLtMatmulHeuristicResult_t results[MAX_RESULTS];
        count = suggest(&product, WORKSPACE_BYTES, 256, results);
        Arena arena;
        float time = run(&product, &results[i].algo, &arena);
        slowest_plant = i < PLANTS && time > slowest_plant ? time : slowest_plant;
        CHECK(i < PLANTS || time > slowest_plant);
        EQUAL(arena.after[0] != 0, i == OVERRUN);
        EQUAL(arena.before[GUARD - 1] != 0, i == UNDERRUN);
        EQUAL(arena.after_workspace[0] != 0, i == WORKSPACE);
        EQUAL(!device_holds(product.a, problem.a, GEMM_A_COUNT), i == INPUT);
        int wrong = count_wrong(&arena, &problem);
        CHECK(i == IDLE ? wrong > 1 : wrong == (i == WRONG));
        product_destroy(&product);
    }
    EQUAL(gpusim_count("planted_calls"), PLANTS);
    set_knob("GPUSIM_PLANT", NULL);
}

static void knobs_fault_slow_and_hide_the_library(void) {
    GemmCase problem = gemm_case();
    Product product = product_create(&problem, CUDA_R_32F);
    cublasLtMatmulHeuristicResult_t results[MAX_RESULTS];
    set_knob("GPUSIM_PLANT", "fault");
    suggest(&product, 0, 256, results);
    OK(enqueue(&product, &results[0].algo, 0, 0));
    EQUAL(cuStreamSynchronize(stream), CUDA_ERROR_ILLEGAL_ADDRESS);
    gpusim_revive();
    set_knob("GPUSIM_PLANT", NULL);

    Arena arena;
    float usual = run(&product, NULL, &arena);
    set_knob("GPUSIM_LIBRARIES", "slow");
    CHECK(run(&product, NULL, &arena) > 1000 * usual);
    set_knob("GPUSIM_LIBRARIES", "absent");
    EQUAL(cublasLtCreate(&(cublasLtHandle_t){0}), CUBLAS_STATUS_NOT_INITIALIZED);
    set_knob("GPUSIM_LIBRARIES", NULL);
    product_destroy(&product);
}

static atomic_bool refused;

static void *use_until_refused(void *argument) {
    const Product *product = argument;
    OK(cuCtxSetCurrent(context));
    for (int i = 0; i < 1000 * 1000 && !refused; i++)
        if (enqueue(product, NULL, 0, 0) != CUBLAS_STATUS_SUCCESS)
            refused = true;
    return NULL;
}

static void a_handle_serves_one_thread_at_a_time(void) {
    GemmCase problem = gemm_case();
    Product product = product_create(&problem, CUDA_R_32F);
    pthread_t other;
    OK(pthread_create(&other, NULL, use_until_refused, &product));
    use_until_refused(&product);
    OK(pthread_join(other, NULL));
    CHECK(refused && take_violations() > 0);
    OK(cuStreamSynchronize(stream));
    product_destroy(&product);
}

void check_cublaslt(void) {
    RUN(products_are_right);
    RUN(promises_are_held_to);
    RUN(plants_misbehave_and_are_fastest);
    RUN(knobs_fault_slow_and_hide_the_library);
    RUN(a_handle_serves_one_thread_at_a_time);
}
