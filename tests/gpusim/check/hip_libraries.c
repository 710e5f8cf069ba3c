// rocBLAS and MIOpen: every solution that they list is right.

#include "check/hip_check.h"
#include "hip/miopen_api.h"
#include "hip/rocblas_api.h"

enum { MAX_SOLUTIONS = 16, WORKSPACE_BYTES = 1 << 16 };

// ---- rocBLAS -----------------------------------------------------------------------------------

#define F32 rocblas_datatype_f32_r
#define GEMM_ARGUMENTS                                                                            \
    handle, rocblas_operation_transpose, rocblas_operation_none, GEMM_M, GEMM_N, GEMM_K, &one, a, \
        F32, GEMM_K, GEMM_A_COUNT / GEMM_BATCH, b, F32, GEMM_K, 0, &zero, d, F32, GEMM_M,         \
        GEMM_D_COUNT / GEMM_BATCH, d, F32, GEMM_M, GEMM_D_COUNT / GEMM_BATCH, GEMM_BATCH, F32,    \
        rocblas_gemm_algo_solution_index

static void products_are_right(void) {
    const float one = 1, zero = 0;
    GemmCase problem = gemm_case();
    void *a = device_create(problem.a, sizeof problem.a);
    void *b = device_create(problem.b, sizeof problem.b);
    void *d = device_create(NULL, sizeof problem.d);
    void *workspace = device_create(NULL, WORKSPACE_BYTES);
    rocblas_handle handle;
    OK(rocblas_create_handle(&handle));
    VIOLATES(rocblas_gemm_strided_batched_ex(GEMM_ARGUMENTS, 0, 0), rocblas_status_invalid_handle);
    OK(rocblas_set_stream(handle, stream));
    OK(rocblas_gemm_strided_batched_ex(GEMM_ARGUMENTS, 0, 0));
    CHECK(!device_holds(d, problem.d, GEMM_D_COUNT));
    OK(rocblas_set_atomics_mode(handle, rocblas_atomics_not_allowed));

    int32_t solutions[MAX_SOLUTIONS], count, with_workspace = 0;
    OK(rocblas_gemm_strided_batched_ex_get_solutions(GEMM_ARGUMENTS, 0, NULL, &count));
    CHECK(count > 1 && count <= MAX_SOLUTIONS);
    OK(rocblas_gemm_strided_batched_ex_get_solutions(GEMM_ARGUMENTS, 0, solutions, &count));
    for (int i = 0; i < count; i++) {
        size_t bytes;
        OK(rocblas_start_device_memory_size_query(handle));
        rocblas_status status = rocblas_gemm_strided_batched_ex(GEMM_ARGUMENTS, solutions[i], 0);
        OK(rocblas_stop_device_memory_size_query(handle, &bytes));
        EQUAL(status, bytes ? rocblas_status_size_increased : rocblas_status_size_unchanged);
        if (bytes > 0) {
            with_workspace++;
            OK(rocblas_set_workspace(handle, workspace, bytes - 1));
            EQUAL(rocblas_gemm_strided_batched_ex(GEMM_ARGUMENTS, solutions[i], 0),
                  rocblas_status_memory_error);
        }
        OK(rocblas_set_workspace(handle, workspace, bytes));
        OK(hipMemsetD8Async(d, 0xff, sizeof problem.d, stream));
        OK(rocblas_gemm_strided_batched_ex(GEMM_ARGUMENTS, solutions[i], 0));
        CHECK(device_holds(d, problem.d, GEMM_D_COUNT));
    }
    CHECK(with_workspace > 0);
    OK(rocblas_destroy_handle(handle));
    device_destroy(a);
    device_destroy(b);
    device_destroy(d);
    device_destroy(workspace);
}

static void results_are_rounded_to_their_type(void) {
    static const struct {
        rocblas_datatype type;
        size_t bytes;
        uint64_t a, b, product;
    } cases[] = {
        {rocblas_datatype_f16_r, 2, 0x3c01, 0xbe00, 0xbe02}, // A tie, up to even.
        {rocblas_datatype_f16_r, 2, 0x3c03, 0x3e00, 0x3e04}, // A tie, down to even.
        {rocblas_datatype_f16_r, 2, 0x0003, 0x3800, 0x0002}, // Subnormal.
        {rocblas_datatype_f16_r, 2, 0x7bff, 0x4000, 0x7c00}, // Overflow.
        {rocblas_datatype_bf16_r, 2, 0x3f81, 0x3fc0, 0x3fc2},
        {rocblas_datatype_f64_r, 8, 0x3ff0000000000001, 0x4000000000000000, 0x4000000000000001},
    };
    rocblas_handle handle;
    OK(rocblas_create_handle(&handle));
    OK(rocblas_set_stream(handle, stream));
    OK(rocblas_set_atomics_mode(handle, rocblas_atomics_not_allowed));
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        rocblas_datatype type = cases[i].type;
        bool wide = type == rocblas_datatype_f64_r;
        const void *one = wide ? (void *)&(double){1} : &(float){1}, *zero = &(double){0};
        void *a = device_create(&cases[i].a, cases[i].bytes);
        void *b = device_create(&cases[i].b, cases[i].bytes);
        void *d = device_create(NULL, cases[i].bytes);
        OK(rocblas_gemm_strided_batched_ex(handle, rocblas_operation_none, rocblas_operation_none,
                                           1, 1, 1, one, a, type, 1, 0, b, type, 1, 0, zero, d,
                                           type, 1, 0, d, type, 1, 0, 1, wide ? type : F32,
                                           rocblas_gemm_algo_standard, 0, 0));
        uint64_t product = 0;
        OK(device_read(&product, d, cases[i].bytes));
        CHECK(product == cases[i].product);
        device_destroy(a);
        device_destroy(b);
        device_destroy(d);
    }
    OK(rocblas_destroy_handle(handle));
}

// ---- MIOpen ------------------------------------------------------------------------------------

typedef struct Direction {
    int first, second, written;
    __typeof__(miopenConvolutionForwardGetSolution) *list;
    __typeof__(miopenConvolutionForwardImmediate) *run;
} Direction;

static const Direction directions[] = {
    {W, X, Y, miopenConvolutionForwardGetSolution, miopenConvolutionForwardImmediate},
    {Y, W, X, miopenConvolutionBackwardDataGetSolution, miopenConvolutionBackwardDataImmediate},
    {Y, X, W, miopenConvolutionBackwardWeightsGetSolution,
     miopenConvolutionBackwardWeightsImmediate},
};

typedef struct Convolution {
    const ConvolutionCase *problem;
    miopenHandle_t handle;
    miopenTensorDescriptor_t tensors[TENSOR_COUNT];
    miopenConvolutionDescriptor_t window;
    void *operands[TENSOR_COUNT];
} Convolution;

static void check_direction(const Convolution *c, const Direction *direction) {
    miopenTensorDescriptor_t first = c->tensors[direction->first];
    miopenTensorDescriptor_t second = c->tensors[direction->second];
    miopenTensorDescriptor_t written = c->tensors[direction->written];
    size_t count, elements = c->problem->counts[direction->written];
    miopenConvSolution_t solutions[MAX_SOLUTIONS];
    OK(direction->list(c->handle, first, second, c->window, written, MAX_SOLUTIONS, &count,
                       solutions));
    CHECK(count > 1);
    for (size_t i = 0; i < count; i++) {
        void *result = device_create(NULL, elements * sizeof(float));
        void *workspace = device_create(NULL, solutions[i].workspace_size + 1);
        OK(direction->run(c->handle, first, c->operands[direction->first], second,
                          c->operands[direction->second], c->window, written, result, workspace,
                          solutions[i].workspace_size, solutions[i].solution_id));
        CHECK(device_holds(result, c->problem->answers[direction->written], elements));
        device_destroy(result);
        device_destroy(workspace);
    }
}

static void check_convolution(const ConvolutionCase *p) {
    Convolution c = {p};
    OK(miopenCreateWithStream(&c.handle, stream));
    OK(miopenCreateConvolutionDescriptor(&c.window));
    OK(miopenInitConvolutionNdDescriptor(c.window, p->rank, p->padding, p->stride, p->dilation,
                                         miopenConvolution));
    OK(miopenSetConvolutionGroupCount(c.window, p->groups));
    for (int i = 0; i < TENSOR_COUNT; i++) {
        OK(miopenCreateTensorDescriptor(&c.tensors[i]));
        OK(miopenSetTensorDescriptor(c.tensors[i], miopenFloat, p->rank + 2, p->sizes[i],
                                     p->strides[i]));
        c.operands[i] = device_create(p->operands[i], p->counts[i] * sizeof(float));
    }
    for (int i = 0; i < TENSOR_COUNT; i++)
        check_direction(&c, &directions[i]);
    // In cuDNN's order.
    VIOLATES(miopenConvolutionForwardGetSolutionCount(c.handle, c.tensors[X], c.tensors[W],
                                                      c.window, c.tensors[Y], &(size_t){0}),
             miopenStatusBadParm);
    for (int i = 0; i < TENSOR_COUNT; i++) {
        OK(miopenDestroyTensorDescriptor(c.tensors[i]));
        device_destroy(c.operands[i]);
    }
    OK(miopenDestroyConvolutionDescriptor(c.window));
    OK(miopenDestroy(c.handle));
}

static void convolutions_are_right(void) {
    check_convolution(convolution_case(2, true));
    check_convolution(convolution_case(3, false));
}

void check_libraries(void) {
    RUN(products_are_right);
    RUN(results_are_rounded_to_their_type);
    RUN(convolutions_are_right);
}
