// The cpu plugin's custom calls, written by name: the forms that JAX seldom emits, and wrong ones.
// tests/python/test_linear_algebra.py has the rest.

#include <criterion/criterion.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/harness.h"

typedef struct Call {
    const char *target;
    const char *operands[4];
    const char *result, *config;
} Call;

static const Setting cpu = {"cpu"};

static const char *text_of(Call call) {
    static char text[1000];
    int length = snprintf(text, sizeof text, "ENTRY e {");
    int count = 0;
    for (; count < COUNT_OF(call.operands) && call.operands[count]; count++)
        length += snprintf(text + length, sizeof text - length, " %c = %s parameter(%d)",
                           'a' + count, call.operands[count], count);
    snprintf(text + length, sizeof text - length,
             " r = %s custom-call(%.*s), custom_call_target=\"%s\", backend_config=%s }",
             call.result, MAX(2 * count - 1, 0), "a,b,c,d", call.target,
             call.config ? call.config : "{}");
    return text;
}

static void expect(Call call, const char *inputs, const char *results) {
    const char *found = run_text(text_of(call), inputs, &cpu);
    cr_expect_str_eq(found, results, "%s gave %s", call.target, found);
}

static void expect_refusal(Call call, const char *cause) {
    tenon_program *program = read_text(text_of(call));
    tenon_executable *executable;
    tenon_error error = {0};
    cr_expect_neq(tenon_compile(device_for(&cpu), program, NULL, &executable, &error), TENON_OK);
    cr_expect_not_null(strstr(error.message, cause), "found: %s", error.message);
    cr_expect_not_null(strstr(error.message, call.target), "found: %s", error.message);
    tenon_executable_release(executable);
    tenon_program_release(program);
}

#define LU_RESULTS "(f32[2,2], s32[2], s32[])"
static const Call lu = {"lapack_sgetrf_ffi", {"f32[2,2]"}, LU_RESULTS};

Test(lapack, arrays_are_row_major_whatever_their_layout) {
    expect(lu, "{{1, 3}, {2, 4}}", "{{2, 4}, {0.5, 1}}; {2, 2}; 0");
    expect((Call){lu.target, {"f32[2,2]{0,1}"}, "(f32[2,2]{0,1}, s32[2], s32[])"},
           "{{1, 3}, {2, 4}}", "{{2, 4}, {0.5, 1}}; {2, 2}; 0");
}

Test(lapack, a_singular_matrix_has_factors) {
    expect(lu, "{{1, 2}, {2, 4}}", "{{2, 4}, {0.5, 0}}; {2, 2}; 2");
}

Test(lapack, swaps_out_of_range_are_passed_over) {
    expect((Call){"cu_lu_pivots_to_permutation", {"s32[2,4]"}, "s32[2,3]"},
           "{{2, 2, 2, 0}, {-1, 99, 0, 1}}", "{{2, 0, 1}, {2, 1, 0}}");
}

Test(lapack, triangular_solve_with_a_factor) {
    expect((Call){"lapack_dtrsm_ffi",
                  {"f64[2,1,1]", "f64[2,1,2]", "f64[]"},
                  "f64[2,1,2]",
                  "{side = 76 : ui8, uplo = 76 : ui8, trans_x = 78 : ui8, diag = 78 : ui8}"},
           "{{{2}}, {{4}}}; {{{2, 4}}, {{4, 8}}}; 3", "{{{3, 6}}, {{3, 6}}}");
}

Test(lapack, real_eigenvectors_stay_packed_for_cusolver) {
    expect((Call){"cusolver_geev_ffi",
                  {"f64[2,2]"},
                  "(f64[2,2], c128[2], f64[2,2], f64[2,2], s32[])",
                  "{left = false, right = true}"},
           "{{2, 0}, {0, 3}}",
           "{{2, 0}, {0, 3}}; {(2, 0), (3, 0)}; {{0, 0}, {0, 0}}; {{1, 0}, {0, 1}}; 0");
}

Test(lapack, a_singular_band_gives_nan_unless_it_is_perturbed) {
    Call call = {"cusparse_gtsv2_ffi", {"f32[2]", "f32[2]", "f32[2]", "f32[2,1]"}, "f32[2,1]"};
    const char *inputs = "{0, 1}; {1, 1}; {1, 0}; {{0}, {1}}";
    expect(call, inputs, "{{nan}, {nan}}");
    call.target = "tridiagonal_solve_perturbed_ffi";
    expect(call, inputs, "{{-8388608}, {8388608}}");
}

// The hash of all zeros, as JAX computes it.
Test(lapack, threefry_of_a_scalar) {
    expect((Call){"hip_threefry2x32_ffi", {"u32[]", "u32[]", "u32[]", "u32[]"}, "(u32[], u32[])"},
           "0; 0; 0; 0", "1797259609; 2579123966");
}

Test(lapack, empty_arrays) {
    expect((Call){"LuDecomposition", {"f32[2,0]"}, "(f32[2,0], s32[0], s32[2])"}, "{{}, {}}",
           "{}; {}; {0, 1}");
    expect((Call){"lapack_sgetrf_ffi", {"f32[0,2,2]"}, "(f32[0,2,2], s32[0,2], s32[0])"}, "{}",
           "{}; {}; {}");
    expect((Call){"lapack_sorgqr_ffi", {"f32[2,2]", "f32[0]"}, "f32[2,2]"}, "{{5, 6}, {7, 8}}; {}",
           "{{1, 0}, {0, 1}}");
    expect((Call){"cusolver_syrk_ffi",
                  {"f32[1,0]", "f32[1,1]", "f32[]", "f32[]"},
                  "f32[1,1]",
                  "{transpose = false}"},
           "{{}}; {{3}}; 5; 2", "{{6}}");
}

Test(lapack, subnormals_are_kept) {
    expect((Call){"Eigh", {"f32[1,1]"}, "(f32[1,1], f32[1])", "\"1,1,100,1e-6\""}, "{{1e-40}}",
           "{{1}}; {1e-40}");
    expect(lu, "{{1, 1e-20}, {1e-20, 0}}", "{{1, 1e-20}, {1e-20, -1e-40}}; {1, 2}; 0");
}

Test(lapack, openblas_gets_its_threads_back) {
    setenv("TENON_LAPACK", "libopenblas.so.0", true);
    unsetenv("OPENBLAS_NUM_THREADS");
    void *library = dlopen("libopenblas.so.0", RTLD_NOW);
    cr_assert_not_null(library, "scripts/install-packages installs OpenBLAS");
    void *found[] = {dlsym(library, "openblas_get_num_threads"),
                     dlsym(library, "openblas_set_num_threads")};
    int (*get_threads)(void);
    void (*set_threads)(int);
    memcpy(&get_threads, &found[0], sizeof get_threads);
    memcpy(&set_threads, &found[1], sizeof set_threads);
    set_threads(3);
    expect(lu, "{{1, 3}, {2, 4}}", "{{2, 4}, {0.5, 1}}; {2, 2}; 0");
    cr_expect_eq(get_threads(), 3);
}

Test(lapack, a_missing_library_says_what_to_install) {
    setenv("TENON_LAPACK", "libabsent.so", true);
    expect_refusal(lu, "install libopenblas0 or liblapack3");
    expect((Call){"hip_lu_pivots_to_permutation", {"s32[1]"}, "s32[2]"}, "{1}", "{1, 0}");
    setenv("TENON_LAPACK", "libm.so.6", true);
    expect_refusal(lu, "has no sgetrf_");
}

Test(lapack, wrong_shapes) {
    expect_refusal((Call){lu.target, {NULL}, LU_RESULTS}, "expected operands, found none");
    expect_refusal((Call){lu.target, {"f64[2,2]"}, LU_RESULTS}, "not defined for f64[2,2]");
    expect_refusal((Call){"Qr", {"bf16[2,2]"}, "(bf16[2,2], bf16[2])"}, "not defined for bf16");
    expect_refusal((Call){lu.target, {"f32[2]"}, LU_RESULTS}, "to hold matrices, found f32[2]");
    expect_refusal((Call){lu.target, {"f32[2,2]", "f32[]"}, LU_RESULTS}, "1 operand, found 2");
    expect_refusal((Call){lu.target, {"f32[2,2]"}, "f32[2,2]"}, "expected 3 results, found 1");
    expect_refusal((Call){lu.target, {"f32[3,2,2]"}, "(f32[3,2,2], s32[2,2], s32[3])"},
                   "expected result 1 to be s32[3,2], found s32[2,2]");
    expect_refusal((Call){"lapack_spotrf_ffi", {"f32[2,3]"}, "(f32[2,3], s32[])", "{uplo = 76}"},
                   "expected square matrices, found f32[2,3]");
    expect_refusal((Call){"lapack_sorgqr_ffi", {"f32[2,3]", "f32[2]"}, "f32[2,3]"},
                   "expected at most 2 columns, found 3");
    expect_refusal((Call){"lapack_sorgqr_ffi", {"f32[3,2]", "f32[3]"}, "f32[3,2]"},
                   "expected at most 2 reflectors, found 3");
    expect_refusal((Call){"cusolver_ormqr_ffi",
                          {"f32[3,2]", "f32[2]", "f32[3,4]"},
                          "f32[3,4]",
                          "{left = false, transpose = false}"},
                   "expected operand 2 to be f32[3,3], found f32[3,4]");
    expect_refusal((Call){"cusparse_gtsv2_ffi", {"f32[2]"}, "f32[2,1]"}, "4 operands, found 1");
}

Test(lapack, wrong_settings) {
    Call call = {"lapack_spotrf_ffi", {"f32[2,2]"}, "(f32[2,2], s32[])"};
    expect_refusal(call, "expected the setting 'uplo'");
    call.config = "{uplo = 88 : ui8}";
    expect_refusal(call, "expected 'uplo' to be the code of a letter in \"LU\", found '88'");
    call.config = "{lower = \"yes\"}";
    expect_refusal(call, "expected 'lower' to be true or false, found 'yes'");
    expect_refusal((Call){"Eigh", {"f32[2,2]"}, "(f32[2,2], f32[2])", "\"\""},
                   "expected the config \"lower,sort");
    expect_refusal(
        (Call){"lapack_sgehrd_ffi", {"f32[2,2]"}, "(f32[2,2], f32[1], s32[])", "{low=1, high=3}"},
        "expected 'high' to be from 1 to 2, found '3'");
}

Test(lapack, sizes_beyond_32_bits) {
    expect_refusal((Call){"Qr", {"f32[50000,50000]"}, "(f32[50000,50000], f32[50000])"},
                   "2500000000 elements, too many for LAPACK's 32-bit sizes");
    expect_refusal((Call){"Qr", {"f32[0,3000000000]"}, "(f32[0,3000000000], f32[0])"},
                   "too many for LAPACK's 32-bit sizes");
    // The matrix fits, but not the workspace.
    expect_refusal(
        (Call){"Eigh", {"f32[33000,33000]"}, "(f32[33000,33000], f32[33000])", "\"1,1,100,1e-6\""},
        "too many for LAPACK's 32-bit sizes");
}

Test(lapack, an_empty_batch_needs_no_memory) {
    tenon_executable *executable =
        compile_text("ENTRY e { a = s32[0,2] parameter(0) r = s32[0,2147483647] custom-call(a),"
                     " custom_call_target=\"cu_lu_pivots_to_permutation\" }",
                     &(Setting){"cpu"});
    cr_expect_eq(tenon_executable_plan(executable)->temp_bytes, 0);
    tenon_executable_release(executable);
}
