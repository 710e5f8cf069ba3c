// cuDNN: its convolutions are right, and inexact where the real ones are.

#include <cudnn.h>
#include <math.h>

#include "check/cuda_check.h"

enum { WORKSPACE_BYTES = 1 << 16, MAX_ALGORITHMS = 8 };

typedef struct Convolution {
    const ConvolutionCase *problem;
    cudnnHandle_t handle;
    cudnnTensorDescriptor_t x, y;
    cudnnFilterDescriptor_t w;
    cudnnConvolutionDescriptor_t window;
    void *operands[TENSOR_COUNT], *result, *workspace;
} Convolution;

static Convolution convolution_create(int spatial_rank, bool channels_last) {
    const ConvolutionCase *p = convolution_case(spatial_rank, channels_last);
    Convolution c = {.problem = p,
                     .result = device_create(NULL, sizeof p->answers[0]),
                     .workspace = device_create(NULL, WORKSPACE_BYTES)};
    for (int i = 0; i < TENSOR_COUNT; i++)
        c.operands[i] = device_create(p->operands[i], p->counts[i] * sizeof(float));
    int rank = spatial_rank + 2;
    cudnnTensorFormat_t format = channels_last ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW;
    OK(cudnnCreate(&c.handle));
    OK(cudnnSetStream(c.handle, stream));
    OK(cudnnCreateTensorDescriptor(&c.x));
    OK(cudnnCreateTensorDescriptor(&c.y));
    OK(cudnnCreateFilterDescriptor(&c.w));
    OK(cudnnCreateConvolutionDescriptor(&c.window));
    OK(cudnnSetTensorNdDescriptor(c.x, CUDNN_DATA_FLOAT, rank, p->sizes[X], p->strides[X]));
    OK(cudnnSetTensorNdDescriptor(c.y, CUDNN_DATA_FLOAT, rank, p->sizes[Y], p->strides[Y]));
    OK(cudnnSetFilterNdDescriptor(c.w, CUDNN_DATA_FLOAT, format, rank, p->sizes[W]));
    OK(cudnnSetConvolutionGroupCount(c.window, p->groups));
    OK(cudnnSetConvolutionNdDescriptor(c.window, spatial_rank, p->padding, p->stride, p->dilation,
                                       CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
    return c;
}

static void convolution_destroy(const Convolution *c) {
    OK(cudnnDestroy(c->handle));
    OK(cudnnDestroyTensorDescriptor(c->x));
    OK(cudnnDestroyTensorDescriptor(c->y));
    OK(cudnnDestroyFilterDescriptor(c->w));
    OK(cudnnDestroyConvolutionDescriptor(c->window));
    for (int i = 0; i < TENSOR_COUNT; i++)
        device_destroy(c->operands[i]);
    device_destroy(c->result);
    device_destroy(c->workspace);
}

// Runs the direction that writes that tensor.
static int enqueue(const Convolution *c, int written, int algorithm) {
    const float one = 1, zero = 0;
    const void *x = c->operands[X], *w = c->operands[W], *y = c->operands[Y];
    OK(cuMemsetD8Async(address_of(c->result), 0xff, sizeof c->problem->answers[0], stream));
    if (written == Y)
        return cudnnConvolutionForward(c->handle, &one, c->x, x, c->w, w, c->window, algorithm,
                                       c->workspace, WORKSPACE_BYTES, &zero, c->y, c->result);
    if (written == X)
        return cudnnConvolutionBackwardData(c->handle, &one, c->w, w, c->y, y, c->window, algorithm,
                                            c->workspace, WORKSPACE_BYTES, &zero, c->x, c->result);
    return cudnnConvolutionBackwardFilter(c->handle, &one, c->x, x, c->y, y, c->window, algorithm,
                                          c->workspace, WORKSPACE_BYTES, &zero, c->w, c->result);
}

static bool is_exact(const Convolution *c, int written, int algorithm) {
    OK(enqueue(c, written, algorithm));
    return device_holds(c->result, c->problem->answers[written], c->problem->counts[written]);
}

static void every_direction_is_right(void) {
    for (int variant = 0; variant < 4; variant++) {
        Convolution c = convolution_create(2 + variant / 2, variant % 2);
        int sizes[5], rank = c.problem->rank + 2;
        OK(cudnnGetConvolutionNdForwardOutputDim(c.window, c.x, c.w, rank, sizes));
        for (int axis = 0; axis < rank; axis++)
            EQUAL(sizes[axis], c.problem->sizes[Y][axis]);
        for (int written = 0; written < TENSOR_COUNT; written++)
            CHECK(is_exact(&c, written, 1));
        sizes[2]--;
        OK(cudnnSetTensorNdDescriptor(c.y, CUDNN_DATA_FLOAT, rank, sizes, c.problem->strides[Y]));
        VIOLATES(enqueue(&c, Y, 0), CUDNN_STATUS_BAD_PARAM);
        OK(cuStreamSynchronize(stream));
        convolution_destroy(&c);
    }
}

static void the_list_says_what_is_repeatable(void) {
    Convolution c = convolution_create(2, false);
    cudnnConvolutionBwdFilterAlgoPerf_t list[MAX_ALGORITHMS];
    int count, unrepeatable = 0;
    OK(cudnnGetConvolutionBackwardFilterAlgorithm_v7(c.handle, c.x, c.y, c.window, c.w,
                                                     MAX_ALGORITHMS, &count, list));
    EQUAL(count, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT);
    for (int i = 0; i < count; i++) {
        EQUAL(enqueue(&c, W, list[i].algo), list[i].status);
        float first[MAX_ELEMENTS];
        OK(device_read(first, c.result, sizeof first));
        if (list[i].status != CUDNN_STATUS_SUCCESS)
            continue;
        for (size_t j = 0; j < c.problem->counts[W]; j++)
            CHECK(fabsf(first[j] - c.problem->answers[W][j]) < 1e-4F);
        OK(enqueue(&c, W, list[i].algo));
        EQUAL(device_holds(c.result, first, c.problem->counts[W]), list[i].determinism);
        unrepeatable += list[i].determinism == CUDNN_NON_DETERMINISTIC;
    }
    EQUAL(unrepeatable, 2);
    convolution_destroy(&c);
}

static void only_fma_math_avoids_tf32(void) {
    Convolution c = convolution_create(2, false);
    float nudged[MAX_ELEMENTS];
    for (size_t i = 0; i < c.problem->counts[X]; i++)
        nudged[i] = c.problem->operands[X][i] * (1 + 0x1p-13F);
    device_destroy(c.operands[X]);
    c.operands[X] = device_create(nudged, c.problem->counts[X] * sizeof(float));
    CHECK(is_exact(&c, Y, 0));
    OK(cudnnSetConvolutionMathType(c.window, CUDNN_FMA_MATH));
    CHECK(!is_exact(&c, Y, 0));
    convolution_destroy(&c);
}

static void plants_leave_one_algorithm_sound(void) {
    set_knob("GPUSIM_PLANT", "all,fault");
    Convolution c = convolution_create(2, false);
    CHECK(is_exact(&c, Y, 0) && is_exact(&c, X, 1) && is_exact(&c, W, 1));
    EQUAL(gpusim_count("planted_calls"), 0);
    set_knob("GPUSIM_PLANT", "wrong");
    cudnnConvolutionFwdAlgoPerf_t first;
    int count;
    OK(cudnnGetConvolutionForwardAlgorithm_v7(c.handle, c.x, c.w, c.window, c.y, 1, &count,
                                              &first));
    CHECK(!is_exact(&c, Y, first.algo));
    EQUAL(gpusim_count("planted_calls"), 1);
    convolution_destroy(&c);
    set_knob("GPUSIM_PLANT", NULL);
}

void check_cudnn(void) {
    RUN(every_direction_is_right);
    RUN(the_list_says_what_is_repeatable);
    RUN(only_fma_math_avoids_tf32);
    RUN(plants_leave_one_algorithm_sound);
}
