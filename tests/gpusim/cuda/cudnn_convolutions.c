// libcudnn.so.9: the convolutions, and what stands behind each of their numbered algorithms.

#include <string.h>

#include "cuda/cudnn_front.h"

enum { MAX_NUMBERS = 8, WORKSPACE_ALIGNMENT = 16 };

// Besides the machine's sound algorithms. FFT and Winograd are for plain 2-D problems only.
enum { UNIMPLEMENTED = -1, TRANSFORM = -2 };

typedef struct Numbering {
    int count;
    int always_sound;
    int algorithms[MAX_NUMBERS];
} Numbering;

static const Numbering numberings[] = {
    [SIM_FORWARD] = {CUDNN_CONVOLUTION_FWD_ALGO_COUNT,
                     CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM,
                     {SIM_PLAIN, SIM_SPLIT, SIM_WIDE_SPLIT, UNIMPLEMENTED, TRANSFORM, TRANSFORM,
                      TRANSFORM, TRANSFORM}},
    [SIM_BACKWARD_DATA] = {CUDNN_CONVOLUTION_BWD_DATA_ALGO_COUNT,
                           CUDNN_CONVOLUTION_BWD_DATA_ALGO_1,
                           {SIM_ATOMIC, SIM_SPLIT, TRANSFORM, TRANSFORM, TRANSFORM, TRANSFORM}},
    [SIM_BACKWARD_FILTER] = {CUDNN_CONVOLUTION_BWD_FILTER_ALGO_COUNT,
                             CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1,
                             {SIM_ATOMIC, SIM_SPLIT, TRANSFORM, SIM_ATOMIC, UNIMPLEMENTED,
                              TRANSFORM, TRANSFORM}},
};

typedef struct Plan {
    SimProblem problem;
    const Numbering *numbering;
    cudnnMathType_t math_type;
    void *stream;
} Plan;

static bool layouts_are_supported(const SimProblem *problem) {
    const SimTensor *x = &problem->tensors[SIM_X], *y = &problem->tensors[SIM_Y];
    if (!sim_is_packed(&problem->tensors[SIM_W], false))
        return sim_is_packed(x, true) && sim_is_packed(y, true);
    return problem->operation == SIM_FORWARD || sim_is_packed(y, false) || sim_is_packed(y, true);
}

static SimStatus make_plan(const SimConvolution *convolution, Plan *plan) {
    FIND_LIBRARY(SimLibrary, library, HANDLE, convolution->library);
    FIND(SimWindowDescriptor, window, SIM_WINDOW_KIND, convolution->window);
    TRY(sim_convolution_problem(convolution, SIM_FILTER_KIND, &plan->problem));
    SimType type = plan->problem.tensors[SIM_X].type;
    plan->numbering = &numberings[convolution->operation];
    plan->math_type = (cudnnMathType_t)window->math_type;
    plan->stream = library->stream;
    plan->problem.rounds_to_tf32 = type == SIM_F32 && plan->math_type != CUDNN_FMA_MATH;
    bool computable =
        window->compute_type == type || (type != SIM_F64 && window->compute_type == SIM_F32);
    return computable && layouts_are_supported(&plan->problem) ? SIM_OK : SIM_NOT_SUPPORTED;
}

static bool suits_transforms(const SimProblem *problem) {
    const SimWindow *window = &problem->window;
    SimType type = problem->tensors[SIM_X].type;
    return window->rank == 2 && (type == SIM_F16 || type == SIM_F32) && window->stride[0] == 1 &&
           window->stride[1] == 1 && window->dilation[0] == 1 && window->dilation[1] == 1;
}

// Planted algorithms take the numbers from the highest down, as far as those go.
static bool find_planted(const Plan *plan, int number, SimAlgorithm *out_algorithm) {
    const Numbering *numbering = plan->numbering;
    SimAlgorithm listed[SIM_MAX_ALGORITHMS];
    int planted = sim_list_algorithms(&plan->problem, listed) - SIM_SOUND_COUNT;
    int position = numbering->count - 1 - number - (number < numbering->always_sound);
    if (number == numbering->always_sound || position >= planted)
        return false;
    *out_algorithm = listed[position];
    return true;
}

static SimStatus find_algorithm(const Plan *plan, int number, SimAlgorithm *out_algorithm) {
    REQUIRE(number >= 0 && number < plan->numbering->count, "%d is no algorithm", number);
    if (find_planted(plan, number, out_algorithm))
        return SIM_OK;
    int sound = plan->numbering->algorithms[number];
    if (sound == TRANSFORM && suits_transforms(&plan->problem))
        sound = SIM_WIDE_SPLIT;
    TRY(sim_find_algorithm(&plan->problem, sound, out_algorithm));
    out_algorithm->alignment = 1;
    out_algorithm->nanoseconds += number;
    return SIM_OK;
}

// ---- Queries -----------------------------------------------------------------------------------

// The three directions' records differ only in the type of their first member.
typedef cudnnConvolutionFwdAlgoPerf_t Record;
_Static_assert(sizeof(Record) == sizeof(cudnnConvolutionBwdDataAlgoPerf_t) &&
                   sizeof(Record) == sizeof(cudnnConvolutionBwdFilterAlgoPerf_t),
               "one record must serve every direction");

typedef enum Standing { PLANTED, SOUND, UNSUPPORTED, STANDING_COUNT } Standing;

static Standing assess(const Plan *plan, int number, Record *out_record) {
    SimAlgorithm algorithm = {.repeatable = true};
    bool supported = find_algorithm(plan, number, &algorithm) == SIM_OK;
    *out_record = (Record){.algo = (cudnnConvolutionFwdAlgo_t)number,
                           .status = supported ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_NOT_SUPPORTED,
                           .time = -1,
                           .memory = algorithm.workspace_bytes,
                           .determinism =
                               algorithm.repeatable ? CUDNN_DETERMINISTIC : CUDNN_NON_DETERMINISTIC,
                           .mathType = plan->math_type};
    return !supported ? UNSUPPORTED : algorithm.number >= SIM_SOUND_COUNT ? PLANTED : SOUND;
}

// Like the real list, it ends with the algorithms that cannot be used.
static SimStatus suggest(const SimConvolution *convolution, int capacity, int *out_count,
                         void *out_records) {
    REQUIRE(capacity > 0 && out_count && out_records, "there is no room for results");
    *out_count = 0;
    Plan plan;
    TRY(make_plan(convolution, &plan));
    for (Standing standing = PLANTED; standing < STANDING_COUNT; standing++) {
        for (int number = 0; number < plan.numbering->count && *out_count < capacity; number++) {
            Record record;
            if (assess(&plan, number, &record) == standing)
                memcpy((Record *)out_records + (*out_count)++, &record, sizeof record);
        }
    }
    return SIM_OK;
}

static SimStatus get_workspace(const SimConvolution *convolution, int number, size_t *out_bytes) {
    Plan plan;
    SimAlgorithm algorithm;
    TRY(make_plan(convolution, &plan));
    TRY(find_algorithm(&plan, number, &algorithm));
    return sim_put_size(out_bytes, algorithm.workspace_bytes);
}

static SimStatus run(const SimConvolution *convolution, int number, SimLibraryCall *call) {
    Plan plan;
    SimAlgorithm algorithm;
    TRY(make_plan(convolution, &plan));
    TRY(find_algorithm(&plan, number, &algorithm));
    call->workspace_alignment = WORKSPACE_ALIGNMENT;
    call->stream = plan.stream;
    return sim_library_call(&plan.problem, &algorithm, call);
}

// ---- Forward ------------------------------------------------------------------------------------

cudnnStatus_t cudnnGetConvolutionForwardAlgorithm_v7(
    cudnnHandle_t handle, cudnnTensorDescriptor_t x, cudnnFilterDescriptor_t w,
    cudnnConvolutionDescriptor_t window, cudnnTensorDescriptor_t y, int capacity, int *count,
    cudnnConvolutionFwdAlgoPerf_t *records) {
    SimConvolution convolution = {SIM_FORWARD, handle, x, w, y, window};
    return SIM_CALL(SIM_NEEDS_DEVICE, suggest(&convolution, capacity, count, records));
}

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(
    cudnnHandle_t handle, cudnnTensorDescriptor_t x, cudnnFilterDescriptor_t w,
    cudnnConvolutionDescriptor_t window, cudnnTensorDescriptor_t y,
    cudnnConvolutionFwdAlgo_t algorithm, size_t *bytes) {
    SimConvolution convolution = {SIM_FORWARD, handle, x, w, y, window};
    return SIM_CALL(SIM_NEEDS_DEVICE, get_workspace(&convolution, algorithm, bytes));
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void *alpha,
                                      cudnnTensorDescriptor_t x, const void *x_data,
                                      cudnnFilterDescriptor_t w, const void *w_data,
                                      cudnnConvolutionDescriptor_t window,
                                      cudnnConvolutionFwdAlgo_t algorithm, void *workspace,
                                      size_t workspace_bytes, const void *beta,
                                      cudnnTensorDescriptor_t y, void *y_data) {
    SimConvolution convolution = {SIM_FORWARD, handle, x, w, y, window};
    SimLibraryCall call = {{x_data, w_data, y_data}, alpha, beta, workspace, workspace_bytes};
    return SIM_CALL(SIM_NEEDS_DEVICE, run(&convolution, algorithm, &call));
}

// ---- Backward, to the data ----------------------------------------------------------------------

cudnnStatus_t cudnnGetConvolutionBackwardDataAlgorithm_v7(
    cudnnHandle_t handle, cudnnFilterDescriptor_t w, cudnnTensorDescriptor_t y,
    cudnnConvolutionDescriptor_t window, cudnnTensorDescriptor_t x, int capacity, int *count,
    cudnnConvolutionBwdDataAlgoPerf_t *records) {
    SimConvolution convolution = {SIM_BACKWARD_DATA, handle, x, w, y, window};
    return SIM_CALL(SIM_NEEDS_DEVICE, suggest(&convolution, capacity, count, records));
}

cudnnStatus_t cudnnGetConvolutionBackwardDataWorkspaceSize(
    cudnnHandle_t handle, cudnnFilterDescriptor_t w, cudnnTensorDescriptor_t y,
    cudnnConvolutionDescriptor_t window, cudnnTensorDescriptor_t x,
    cudnnConvolutionBwdDataAlgo_t algorithm, size_t *bytes) {
    SimConvolution convolution = {SIM_BACKWARD_DATA, handle, x, w, y, window};
    return SIM_CALL(SIM_NEEDS_DEVICE, get_workspace(&convolution, algorithm, bytes));
}

cudnnStatus_t cudnnConvolutionBackwardData(cudnnHandle_t handle, const void *alpha,
                                           cudnnFilterDescriptor_t w, const void *w_data,
                                           cudnnTensorDescriptor_t y, const void *y_data,
                                           cudnnConvolutionDescriptor_t window,
                                           cudnnConvolutionBwdDataAlgo_t algorithm, void *workspace,
                                           size_t workspace_bytes, const void *beta,
                                           cudnnTensorDescriptor_t x, void *x_data) {
    SimConvolution convolution = {SIM_BACKWARD_DATA, handle, x, w, y, window};
    SimLibraryCall call = {{x_data, w_data, y_data}, alpha, beta, workspace, workspace_bytes};
    return SIM_CALL(SIM_NEEDS_DEVICE, run(&convolution, algorithm, &call));
}

// ---- Backward, to the filter --------------------------------------------------------------------

cudnnStatus_t cudnnGetConvolutionBackwardFilterAlgorithm_v7(
    cudnnHandle_t handle, cudnnTensorDescriptor_t x, cudnnTensorDescriptor_t y,
    cudnnConvolutionDescriptor_t window, cudnnFilterDescriptor_t w, int capacity, int *count,
    cudnnConvolutionBwdFilterAlgoPerf_t *records) {
    SimConvolution convolution = {SIM_BACKWARD_FILTER, handle, x, w, y, window};
    return SIM_CALL(SIM_NEEDS_DEVICE, suggest(&convolution, capacity, count, records));
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterWorkspaceSize(
    cudnnHandle_t handle, cudnnTensorDescriptor_t x, cudnnTensorDescriptor_t y,
    cudnnConvolutionDescriptor_t window, cudnnFilterDescriptor_t w,
    cudnnConvolutionBwdFilterAlgo_t algorithm, size_t *bytes) {
    SimConvolution convolution = {SIM_BACKWARD_FILTER, handle, x, w, y, window};
    return SIM_CALL(SIM_NEEDS_DEVICE, get_workspace(&convolution, algorithm, bytes));
}

cudnnStatus_t cudnnConvolutionBackwardFilter(
    cudnnHandle_t handle, const void *alpha, cudnnTensorDescriptor_t x, const void *x_data,
    cudnnTensorDescriptor_t y, const void *y_data, cudnnConvolutionDescriptor_t window,
    cudnnConvolutionBwdFilterAlgo_t algorithm, void *workspace, size_t workspace_bytes,
    const void *beta, cudnnFilterDescriptor_t w, void *w_data) {
    SimConvolution convolution = {SIM_BACKWARD_FILTER, handle, x, w, y, window};
    SimLibraryCall call = {{x_data, w_data, y_data}, alpha, beta, workspace, workspace_bytes};
    return SIM_CALL(SIM_NEEDS_DEVICE, run(&convolution, algorithm, &call));
}
