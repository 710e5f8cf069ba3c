// Problems for the libraries, solved straight from the definitions.

#include "check/check.h"

void fill_with_integers(float *values, size_t count, unsigned seed) {
    for (size_t i = 0; i < count; i++) {
        seed = seed * 1664525 + 1013904223;
        values[i] = (float)((seed >> 16) % 7) - 3;
    }
}

bool device_holds(const void *memory, const float *expected, size_t count) {
    float values[MAX_ELEMENTS];
    CHECK(count <= MAX_ELEMENTS);
    OK(device_read(values, memory, count * sizeof *values));
    for (size_t i = 0; i < count; i++)
        if (values[i] != expected[i])
            return false;
    return true;
}

GemmCase gemm_case(void) {
    GemmCase problem = {0};
    fill_with_integers(problem.a, GEMM_A_COUNT, 1);
    fill_with_integers(problem.b, GEMM_B_COUNT, 2);
    for (int i = 0; i < GEMM_D_COUNT; i++) {
        int row = i % GEMM_M, column = i / GEMM_M % GEMM_N, batch = i / (GEMM_M * GEMM_N);
        for (int k = 0; k < GEMM_K; k++)
            problem.d[i] +=
                problem.a[(batch * GEMM_M + row) * GEMM_K + k] * problem.b[column * GEMM_K + k];
    }
    return problem;
}

// ---- Convolutions ------------------------------------------------------------------------------

static void lay_out(ConvolutionCase *problem, int tensor, bool channels_last) {
    int rank = problem->rank + 2, count = 1;
    for (int place = rank - 1; place >= 0; place--) {
        int axis = !channels_last || place == 0 ? place : place == rank - 1 ? 1 : place + 1;
        problem->strides[tensor][axis] = count;
        count *= problem->sizes[tensor][axis];
    }
    CHECK(count <= MAX_ELEMENTS);
    problem->counts[tensor] = count;
    fill_with_integers(problem->operands[tensor], count, tensor);
}

static int index_along(const ConvolutionCase *problem, int tensor, int axis, int offset) {
    CHECK(problem->strides[tensor][axis] > 0 && problem->sizes[tensor][axis] > 0);
    return offset / problem->strides[tensor][axis] % problem->sizes[tensor][axis];
}

// The offset of the element of x that joins these two, or -1.
static int input_between(const ConvolutionCase *problem, int w, int y) {
    int output = index_along(problem, Y, 1, y);
    if (index_along(problem, W, 0, w) != output)
        return -1;
    int group = output / (problem->sizes[W][0] / problem->groups);
    int channel = group * problem->sizes[W][1] + index_along(problem, W, 1, w);
    int x =
        index_along(problem, Y, 0, y) * problem->strides[X][0] + channel * problem->strides[X][1];
    for (int i = 0; i < problem->rank; i++) {
        int place = index_along(problem, Y, i + 2, y) * problem->stride[i] - problem->padding[i] +
                    index_along(problem, W, i + 2, w) * problem->dilation[i];
        if (place < 0 || place >= problem->sizes[X][i + 2])
            return -1;
        x += place * problem->strides[X][i + 2];
    }
    return x;
}

const ConvolutionCase *convolution_case(int spatial_rank, bool channels_last) {
    static ConvolutionCase problem;
    problem = (ConvolutionCase){.rank = spatial_rank,
                                .groups = 2,
                                .padding = {1, 2, 0},
                                .stride = {2, 1, 3},
                                .dilation = {1, 2, 1},
                                .sizes = {{2, 4, 6, 5, 6}, {6, 2, 3, 2, 2}, {2, 6, 3, 7, 2}}};
    for (int tensor = 0; tensor < TENSOR_COUNT; tensor++)
        lay_out(&problem, tensor, channels_last);
    for (int y = 0; y < (int)problem.counts[Y]; y++) {
        for (int w = 0; w < (int)problem.counts[W]; w++) {
            int x = input_between(&problem, w, y);
            if (x < 0)
                continue;
            problem.answers[Y][y] += problem.operands[X][x] * problem.operands[W][w];
            problem.answers[X][x] += problem.operands[Y][y] * problem.operands[W][w];
            problem.answers[W][w] += problem.operands[X][x] * problem.operands[Y][y];
        }
    }
    return &problem;
}
