// Programs that several tests of GPUs use.

#ifndef TENON_TESTS_SAMPLES_H
#define TENON_TESTS_SAMPLES_H

#define SAMPLE_CONVOLUTION(input, kernel, result, window)                                        \
    "ENTRY e { x = f32[" input "] parameter(0) w = f32[" kernel "] parameter(1) r = f32[" result \
    "] convolution(x, w), window={" window "}, dim_labels="

// A library can take all of these where they are, but for the filter of the third.
enum { GEMM, FORWARD_CONVOLUTION, IMAGE_GRADIENT, FILTER_GRADIENT, PRODUCT_COUNT };
static const char *const sample_products[PRODUCT_COUNT] = {
    "ENTRY e { a = f32[48,32] parameter(0) b = f32[32,40] parameter(1) r = f32[48,40] dot(a, b),"
    " lhs_contracting_dims={1}, rhs_contracting_dims={0} }",
    SAMPLE_CONVOLUTION("2,8,9,9", "8,8,3,3", "2,8,9,9", "size=3x3 pad=1_1x1_1") "bf01_oi01->bf01 }",
    SAMPLE_CONVOLUTION("2,8,5,5", "8,8,3,3", "2,8,9,9",
                       "size=3x3 pad=1_1x1_1 lhs_dilate=2x2") "bf01_io01->bf01 }",
    SAMPLE_CONVOLUTION("2,8,9,9", "2,8,9,9", "8,8,3,3", "size=9x9 pad=1_1x1_1") "fb01_io01->fb01 }",
};

// Adds 6 y to x, in place, through temporaries in three chains that can run side by side. Reversing
// and sorting cannot be fused away, and change nothing in an array whose elements are all equal.
enum { SAMPLE_LENGTH = 300 };
static const char sample_chains[] =
    "HloModule m, input_output_alias={ {}: (0, {}, may-alias) }\n"
    "less { a = s32[] parameter(0) b = s32[] parameter(1) r = pred[] compare(a, b), direction=LT "
    "}\n"
    "ENTRY e { x = s32[300] parameter(0) y = s32[300] parameter(1)"
    " two = s32[300] add(y, y) three = s32[300] add(two, y) one = s32[300] reverse(y), "
    "dimensions={0}"
    " a = s32[300] sort(one), dimensions={0}, to_apply=less"
    " b = s32[300] sort(two), dimensions={0}, to_apply=less"
    " c = s32[300] sort(three), dimensions={0}, to_apply=less"
    " ab = s32[300] add(a, b) abc = s32[300] add(ab, c) r = s32[300] add(x, abc) }";

#endif
