// The simulators' own tests. There is a program for each vendor, linked to its simulated libraries.

#ifndef GPUSIM_CHECK_H
#define GPUSIM_CHECK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "gpusim.h"

// ---- The harness -------------------------------------------------------------------------------

_Noreturn void check_failed(const char *file, int line, const char *text, long long got);
void check_equal(long long got, long long expected, const char *file, int line, const char *text);

#define CHECK(condition) ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, #condition, 0))
#define EQUAL(value, expected) check_equal((long long)(value), expected, __FILE__, __LINE__, #value)
#define OK(call) EQUAL(call, 0)
// The call must fail with that code, and count as one violation.
#define VIOLATES(call, code) (EQUAL(call, code), EQUAL(take_violations(), 1))

long long take_violations(void);
// NULL unsets it.
void set_knob(const char *name, const char *value);

// Also checks that the case leaves no violation unclaimed and no object alive.
void run_case(const char *name, void (*check)(void));
#define RUN(check) run_case(#check, check)

// ---- What each program provides, on its device 0 and its one stream ----------------------------

// `data` may be NULL, which leaves the memory as it comes.
void *device_create(const void *data, size_t bytes);
// Returns the driver's status.
int device_read(void *to, const void *from, size_t bytes);
void device_destroy(void *memory);

// ---- Problems for the libraries, with their answers --------------------------------------------

// Small integers, so that every type is exact.
void fill_with_integers(float *values, size_t count, unsigned seed);
bool device_holds(const void *memory, const float *expected, size_t count);

// D = transpose(A) B for each of the batch, which shares one B. All are column-major.
enum { GEMM_BATCH = 2, GEMM_M = 4, GEMM_N = 5, GEMM_K = 7 };
enum { GEMM_A_COUNT = GEMM_BATCH * GEMM_K * GEMM_M, GEMM_B_COUNT = GEMM_K * GEMM_N };
enum { GEMM_D_COUNT = GEMM_BATCH * GEMM_M * GEMM_N };

typedef struct GemmCase {
    float a[GEMM_A_COUNT], b[GEMM_B_COUNT], d[GEMM_D_COUNT];
} GemmCase;

GemmCase gemm_case(void);

enum { X, W, Y, TENSOR_COUNT, MAX_ELEMENTS = 2048 };

typedef struct ConvolutionCase {
    int rank, groups;
    int padding[3], stride[3], dilation[3];
    int sizes[TENSOR_COUNT][5], strides[TENSOR_COUNT][5];
    size_t counts[TENSOR_COUNT];
    // Each answer is what the direction that writes that tensor makes of the other two operands.
    float operands[TENSOR_COUNT][MAX_ELEMENTS], answers[TENSOR_COUNT][MAX_ELEMENTS];
} ConvolutionCase;

// Grouped, padded, strided and dilated. It lasts until the next call.
const ConvolutionCase *convolution_case(int spatial_rank, bool channels_last);

#endif
