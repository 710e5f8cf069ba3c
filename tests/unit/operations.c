// Each operation on a case whose answer follows from its definition, in every setting.

#include <criterion/criterion.h>

#include "support/harness.h"

#define COMBINER(name, type, op)                                                         \
    name " { a = " type "[] parameter(0) b = " type "[] parameter(1) c = " type "[] " op \
         "(a, b) }\n"
#define COMPARER(name, type, direction)             \
    name " { a = " type "[] parameter(0) b = " type \
         "[] parameter(1) c = pred[] compare(a, b), direction=" direction " }\n"
#define UNARY(in, out, op) "ENTRY e { a = " in " parameter(0) r = " out " " op " }"
#define BINARY(left, right, out, op) \
    "ENTRY e { a = " left " parameter(0) b = " right " parameter(1) r = " out " " op " }"
#define SAME(shape, op) BINARY(shape, shape, shape, op "(a, b)")

static void expect(const char *program, const char *inputs, const char *results) {
    cr_expect_str_eq(run_text(program, inputs, &reference_setting), results,
                     "reference mode gave %s for %s", run_text(program, inputs, &reference_setting),
                     program);
    for (const Setting *setting = all_settings(); setting->device; setting++) {
        const char *found = run_text(program, inputs, setting);
        cr_expect_str_eq(found, results, "%s gave %s for %s", setting_name(setting), found,
                         program);
    }
}

Test(operations, integer_division_never_traps) {
    expect(SAME("s32[4]", "divide"), "{7, -7, 5, -2147483648}; {2, 2, 0, -1}",
           "{3, -3, -1, -2147483648}");
    expect(SAME("s32[4]", "remainder"), "{7, -7, 5, -2147483648}; {2, 2, 0, -1}", "{1, -1, 5, 0}");
    expect(SAME("u8[2]", "divide"), "{200, 9}; {0, 2}", "{255, 4}");
    expect(SAME("s64[4]", "power"), "{2, -1, 2, 0}; {10, -3, -1, 0}", "{1024, -1, 0, 1}");
}

Test(operations, shifts_past_the_width) {
    expect(SAME("s8[3]", "shift-left"), "{1, 1, 1}; {7, 8, -1}", "{-128, 0, 0}");
    expect(SAME("s32[3]", "shift-right-logical"), "{-1, -1, -1}; {31, 32, 0}", "{1, 0, -1}");
    expect(SAME("s16[3]", "shift-right-arithmetic"), "{-8, -8, 8}; {2, 99, 99}", "{-2, -1, 0}");
    expect(UNARY("u16[3]", "u16[3]", "count-leading-zeros(a)"), "{0, 1, 65535}", "{16, 15, 0}");
    expect(UNARY("s8[2]", "s8[2]", "popcnt(a)"), "{-1, 5}", "{8, 2}");
    expect(SAME("s32[2]", "mulhi"), "{-1, 65536}; {1, 196608}", "{-1, 3}");
}

Test(operations, signed_zeros) {
    expect(SAME("f32[2]", "maximum"), "{0, -0}; {-0, 0}", "{0, 0}");
    expect(SAME("f32[2]", "minimum"), "{0, -0}; {-0, 0}", "{-0, -0}");
    expect(UNARY("f32[4]", "f32[4]", "sign(a)"), "{-0, 0, -3, inf}", "{-0, 0, -1, 1}");
    expect(BINARY("f32[4]", "f32[4]", "pred[4]", "compare(a, b), direction=LT, type=TOTALORDER"),
           "{-0, -nan, inf, 1}; {0, -inf, nan, 1}", "{true, true, true, false}");
    expect(BINARY("f32[2]", "f32[2]", "pred[2]", "compare(a, b), direction=LT, order=TOTAL"),
           "{-0, inf}; {0, nan}", "{true, true}");
    expect(BINARY("f32[2]", "f32[2]", "pred[2]", "compare(a, b), direction=LT, order=PARTIAL"),
           "{-0, inf}; {0, nan}", "{false, false}");
    expect(BINARY("f32[2]", "f32[2]", "pred[2]", "compare(a, b), direction=NE"),
           "{nan, -0}; {nan, 0}", "{true, false}");
}

Test(operations, rounding) {
    expect(UNARY("f32[5]", "f32[5]", "round-nearest-afz(a)"),
           "{0.49999997, 0.5, 2.5, -2.5, 8388609}", "{0, 1, 3, -3, 8388609}");
    expect(UNARY("f64[3]", "f64[3]", "round-nearest-even(a)"), "{0.5, 1.5, -2.5}", "{0, 2, -2}");
    expect(UNARY("f32[4]", "f32[4]", "reduce-precision(a), exponent_bits=5, mantissa_bits=2"),
           "{1.125, 1.375, 70000, 1e-05}", "{1, 1.5, inf, 0}");
}

Test(operations, conversions) {
    expect(UNARY("f32[5]", "s8[5]", "convert(a)"), "{-1.9, 300, -300, nan, 127.5}",
           "{-1, 127, -128, 0, 127}");
    expect(UNARY("f64[3]", "u64[3]", "convert(a)"), "{-5, 1e30, 1e19}",
           "{0, 18446744073709551615, 10000000000000000000}");
    expect(UNARY("s32[2]", "u8[2]", "convert(a)"), "{-1, 257}", "{255, 1}");
    expect(UNARY("f32[3]", "pred[3]", "convert(a)"), "{-0, 0.1, nan}", "{false, true, true}");
    expect(UNARY("f32[4]", "f16[4]", "convert(a)"), "{2049, 2051, 65520, 6e-08}",
           "{2048, 2052, inf, 6e-08}");
    // Rounded twice, through f32, this would be a tie and go down.
    expect(UNARY("f64[1]", "bf16[1]", "convert(a)"), "{257.0000000001}", "{258}");
    expect(UNARY("u32[1]", "u8[1,4]", "bitcast-convert(a)"), "{67305985}", "{{1, 2, 3, 4}}");
}

Test(operations, scalar_predicates_and_bounds) {
    expect(BINARY("pred[]", "s32[2]", "s32[2]", "negate(b) s = s32[2] select(a, b, r)"),
           "false; {1, 2}", "{-1, -2}");
    expect(BINARY("s32[]", "s32[3]", "s32[]", "negate(a) s = s32[3] clamp(r, b, a)"),
           "2; {-5, 1, 5}", "{-2, 1, 2}");
}

Test(operations, movement) {
    const char *grid = "{{1, 2, 3}, {4, 5, 6}}";
    expect(UNARY("s32[2,3]", "s32[3,2]", "transpose(a), dimensions={1,0}"), grid,
           "{{1, 4}, {2, 5}, {3, 6}}");
    expect(UNARY("s32[2,3]", "s32[2,3]", "reverse(a), dimensions={1}"), grid,
           "{{3, 2, 1}, {6, 5, 4}}");
    expect(UNARY("s32[2,3]", "s32[1,2]", "slice(a), slice={[1:2], [0:3:2]}"), grid, "{{4, 6}}");
    expect(UNARY("s32[2]", "s32[2,2]", "broadcast(a), dimensions={0}"), "{1, 2}",
           "{{1, 1}, {2, 2}}");
    expect(BINARY("s32[3]", "s32[]", "s32[6]", "pad(a, b), padding=-1_2_1"), "{1, 2, 3}; 9",
           "{9, 2, 9, 3, 9, 9}");
    expect(BINARY("s32[0]", "s32[2]", "s32[4]", "concatenate(b, a, b), dimensions={0}"),
           "{}; {1, 2}", "{1, 2, 1, 2}");
}

Test(operations, start_indices_are_clamped) {
    const char *slice =
        BINARY("s32[4]", "s64[]", "s32[2]", "dynamic-slice(a, b), dynamic_slice_sizes={2}");
    expect(slice, "{1, 2, 3, 4}; -7", "{1, 2}");
    expect(slice, "{1, 2, 3, 4}; 9223372036854775807", "{3, 4}");
    expect(BINARY("s32[4]", "u64[]", "s32[2]",
                  "constant({8, 9}) s = s32[4] dynamic-update-slice(a, r, b)"),
           "{1, 2, 3, 4}; 18446744073709551615", "{1, 2, 8, 9}");
    expect(BINARY("s32[3,2]", "s32[3]", "s32[3,2]",
                  "gather(a, b), offset_dims={1}, collapsed_slice_dims={0}, "
                  "start_index_map={0}, index_vector_dim=1, slice_sizes={1,2}"),
           "{{1, 2}, {3, 4}, {5, 6}}; {1, -1, 7}", "{{3, 4}, {1, 2}, {5, 6}}");
}

Test(operations, gather_with_batching_dimensions) {
    expect(BINARY("s32[2,3]", "s32[2,2]", "s32[2,2]",
                  "gather(a, b), offset_dims={}, collapsed_slice_dims={1}, start_index_map={1}, "
                  "operand_batching_dims={0}, start_indices_batching_dims={0}, index_vector_dim=2, "
                  "slice_sizes={1,1}"),
           "{{1, 2, 3}, {4, 5, 6}}; {{2, 0}, {1, 1}}", "{{3, 1}, {5, 5}}");
}

Test(operations, scatter_adds_repeats_and_drops_windows_that_stick_out) {
    expect(COMBINER("add", "s32", "add") BINARY(
               "s32[4]", "s32[4]", "s32[4,2]",
               "constant({{1, 2}, {10, 20}, {100, 200}, {7, 7}}) s = s32[4] scatter(a, b, r), "
               "update_window_dims={1}, inserted_window_dims={}, scatter_dims_to_operand_dims={0}, "
               "index_vector_dim=1, to_apply=add"),
           "{0, 0, 0, 0}; {0, 1, 3, -1}", "{1, 12, 20, 0}");
}

Test(operations, scatter_of_two_arrays) {
    expect("both { a = s32[] parameter(0) b = f32[] parameter(1) c = s32[] parameter(2) d = f32[] "
           "parameter(3)"
           " s = s32[] add(a, c) t = (s32[], f32[]) tuple(s, d) }"
           "ENTRY e { a = s32[20] parameter(0) b = f32[20] convert(a) i = s32[20] parameter(1)"
           " r = (s32[20], f32[20]) scatter(a, b, i, a, b), update_window_dims={}, "
           "inserted_window_dims={0},"
           " scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=both }",
           "{1, 2, 3, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0};"
           "{2, 0, 2, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9}",
           "{3, 2, 7, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}; "
           "{2, 2, 3, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0}");
}

Test(operations, reductions) {
    expect(COMBINER("add", "s32", "add")
               BINARY("s32[2,3]", "s32[]", "s32[3]", "reduce(a, b), dimensions={0}, to_apply=add"),
           "{{1, 2, 3}, {4, 5, 6}}; 10", "{15, 17, 19}");
    expect(COMBINER("max", "f32", "maximum")
               BINARY("f32[2,0]", "f32[]", "f32[2]", "reduce(a, b), dimensions={1}, to_apply=max"),
           "{}; -inf", "{-inf, -inf}");
    expect(COMBINER("add", "s32", "add") BINARY("s32[3]", "s32[]", "s32[3]",
                                                "reduce-window(a, b), window={size=2 stride=2 "
                                                "pad=1_1 lhs_dilate=2 rhs_dilate=1}, to_apply=add"),
           "{1, 2, 3}; 100", "{201, 202, 203}");
    expect(COMBINER("add", "s32", "add") UNARY(
               "s32[4]", "s32[]",
               "constant(0) s = s32[4] reduce-window(a, r), window={size=4 pad=0_3}, to_apply=add"),
           "{1, 2, 3, 4}", "{10, 9, 7, 4}");
}

Test(operations, long_sums_of_narrow_floats_do_not_stall) {
    const char *program = COMBINER(
        "add", "bf16", "add") "ENTRY e { a = bf16[] parameter(0) z = bf16[] constant(0)"
                              " x = bf16[512] broadcast(a), dimensions={} w = bf16[1] "
                              "reduce-window(x, z), window={size=512}, to_apply=add"
                              " c = bf16[512] reduce-window(x, z), window={size=512 pad=511_0}, "
                              "to_apply=add l = bf16[1] slice(c), slice={[511:512]}"
                              " r = (bf16[1], bf16[1]) tuple(w, l) }";
    cr_expect_str_eq(run_text(program, "1", &reference_setting), "{512}; {512}");
    for (const Setting *setting = all_settings(); setting->device; setting++)
        if (!setting->exact) // where every step is rounded
            cr_expect_str_eq(run_text(program, "1", setting), "{512}; {512}", "%s",
                             setting_name(setting));
}

Test(operations, a_vast_dilation_takes_no_memory) {
    expect(COMBINER("add", "s32", "add")
               BINARY("s32[3]", "s32[]", "s32[3]",
                      "reduce-window(a, b), window={size=1 stride=1000000000000 "
                      "lhs_dilate=1000000000000}, to_apply=add"),
           "{1, 2, 3}; 0", "{1, 2, 3}");
}

Test(operations, padding_times_infinity_is_nan) {
    expect(BINARY("f32[1,1,2]", "f32[1,1,2]", "f32[1,1,2]",
                  "convolution(a, b), window={size=2 pad=1_0}, dim_labels=bf0_oi0->bf0"
                  " s = pred[1,1,2] compare(r, r), direction=NE"),
           "{{{1, 2}}}; {{{inf, 1}}}", "{{{true, false}}}");
}

Test(operations, select_and_scatter_takes_the_first_of_equals) {
    expect(COMBINER("add", "f32", "add") COMPARER("ge", "f32", "GE")
               BINARY("f32[4]", "f32[3]", "f32[]",
                      "constant(0) s = f32[4] select-and-scatter(a, b, r), window={size=2}, "
                      "select=ge, scatter=add"),
           "{1, 5, 5, 2}; {1, 10, 100}", "{0, 11, 100, 0}");
}

Test(operations, sort_and_top_k_are_stable) {
    expect("less { a = f32[] parameter(0) b = f32[] parameter(1) c = s32[] parameter(2) d = s32[] "
           "parameter(3)"
           " r = pred[] compare(a, b), direction=LT }" BINARY(
               "f32[4]", "s32[4]", "(f32[4], s32[4])", "sort(a, b), dimensions={0}, to_apply=less"),
           "{2, 0, -0, -1}; {0, 1, 2, 3}", "{-1, 0, -0, 2}; {3, 1, 2, 0}");
    expect(UNARY("f32[5]", "(f32[3], s32[3])", "topk(a), k=3, largest=true"),
           "{1, 7, -inf, 7, inf}", "{inf, 7, 7}; {4, 1, 3}");
}

Test(operations, dots) {
    expect(BINARY("f32[2,2]", "f32[2,2]", "f32[2,2]",
                  "dot(a, b), lhs_contracting_dims={0}, rhs_contracting_dims={1}"),
           "{{1, 2}, {3, 4}}; {{5, 6}, {7, 8}}", "{{23, 31}, {34, 46}}");
    expect(BINARY("s8[2]", "s8[2]", "s32[]",
                  "dot(a, b), lhs_contracting_dims={0}, rhs_contracting_dims={0}"),
           "{100, -100}; {100, 50}", "5000");
    expect(BINARY("f32[2,0]", "f32[0]", "f32[2]",
                  "dot(a, b), lhs_contracting_dims={1}, rhs_contracting_dims={0}"),
           "{}; {}", "{0, 0}");
    // In bf16 itself, 256 + 1 + 1 would stay 256.
    expect(BINARY("bf16[3]", "bf16[3]", "bf16[]",
                  "dot(a, b), lhs_contracting_dims={0}, rhs_contracting_dims={0}"),
           "{256, 1, 1}; {1, 1, 1}", "258");
}

Test(operations, convolutions) {
    const char *inputs = "{{{1, 2, 3}}}; {{{1, 10}}}";
    expect(BINARY("f32[1,1,3]", "f32[1,1,2]", "f32[1,1,3]",
                  "convolution(a, b), window={size=2 pad=1_0}, dim_labels=bf0_oi0->bf0"),
           inputs, "{{{10, 21, 32}}}");
    expect(BINARY("f32[1,1,3]", "f32[1,1,2]", "f32[1,1,4]",
                  "convolution(a, b), window={size=2 lhs_dilate=2 rhs_reversal=1}, "
                  "dim_labels=bf0_oi0->bf0"),
           inputs, "{{{10, 2, 20, 3}}}");
    expect(BINARY("f32[1,2]", "f32[1,4]", "f32[1,4]",
                  "convolution(a, b), dim_labels=bf_io->bf, feature_group_count=2"),
           "{{2, 3}}; {{1, 10, 100, 1000}}", "{{2, 20, 300, 3000}}");
    expect(BINARY("f32[2,1]", "f32[1,2]", "f32[1,2]",
                  "convolution(a, b), dim_labels=bf_io->bf, batch_group_count=2"),
           "{{2}, {3}}; {{1, 10}}", "{{2, 30}}");
}

Test(operations, an_index_out_of_range_takes_the_last_branch) {
    const char *program =
        "first { a = s32[] parameter(0) b = s32[] negate(a) } last { a = s32[] parameter(0) "
        "}" BINARY("s32[]", "s32[]", "s32[]",
                   "conditional(a, b, b), branch_computations={first, last}");
    expect(program, "0; 5", "-5");
    expect(program, "-1; 5", "5");
    expect(program, "2; 5", "5");
}

Test(operations, a_loop_with_nested_state) {
    expect("test { s = ((s32[], s32[]), s32[]) parameter(0) n = s32[] get-tuple-element(s), index=1"
           " z = s32[] constant(0) r = pred[] compare(n, z), direction=GT }"
           "step { s = ((s32[], s32[]), s32[]) parameter(0) p = (s32[], s32[]) "
           "get-tuple-element(s), index=0"
           " a = s32[] get-tuple-element(p), index=0 b = s32[] get-tuple-element(p), index=1 n = "
           "s32[] get-tuple-element(s), index=1"
           " c = s32[] add(a, b) one = s32[] constant(1) m = s32[] subtract(n, one) q = (s32[], "
           "s32[]) tuple(b, c)"
           " r = ((s32[], s32[]), s32[]) tuple(q, m) }" UNARY(
               "((s32[], s32[]), s32[])", "((s32[], s32[]), s32[])",
               "while(a), condition=test, body=step"),
           "0; 1; 10", "55; 89; 0");
}

Test(operations, a_combiner_that_is_not_elementwise) {
    expect(
        "odd { a = s32[] parameter(0) b = s32[] parameter(1) x = s32[2] broadcast(a), dimensions={}"
        " y = s32[1] reshape(b) z = s32[3] concatenate(x, y), dimensions={0} w = s32[1] slice(z), "
        "slice={[2:3]}"
        " v = s32[] reshape(w) r = s32[] add(a, v) }" BINARY(
            "s32[3]", "s32[]", "s32[]", "reduce(a, b), dimensions={0}, to_apply=odd"),
        "{1, 2, 3}; 0", "6");
}

Test(operations, sharding_is_the_identity) {
    expect(UNARY("s32[2]", "s32[2]",
                 "custom-call(a), custom_call_target=\"Sharding\", sharding={replicated}"),
           "{1, 2}", "{1, 2}");
}

Test(operations, fma_rounds_once) {
    expect("ENTRY e { a = f32[2] parameter(0) b = f32[2] parameter(1) r = f32[2] fma(a, a, b) }",
           "{4097, 3}; {-16785408, 1}", "{1, 10}");
}

Test(operations, powers_of_two_are_exact) {
    expect(UNARY("f32[3]", "f32[3]", "exp2(a)"), "{13, -2, 0}", "{8192, 0.25, 1}");
    expect(UNARY("f32[3]", "f32[3]", "log2(a)"), "{8192, 0.25, 0}", "{13, -2, -inf}");
}

// Threads that shared this sum once took in the initial value each.
Test(operations, a_sum_of_narrow_integers_starts_once) {
    expect(COMBINER("add", "u4", "add") "ENTRY e { a = u4[] parameter(0) b = u4[] parameter(1) "
                                        "c = u4[100003] broadcast(a) r = u4[] reduce(c, b), "
                                        "dimensions={0}, to_apply=add }",
           "1; 5", "8");
}

#define BY_CONSTANT(type, op, divisor)                                             \
    "ENTRY e { a = " type "[4] parameter(0) d = " type "[] constant(" divisor ") " \
    "b = " type "[4] broadcast(d) r = " type "[4] " op "(a, b) }"

Test(operations, division_by_a_constant) {
    const char *ends = "{2147483647, -2147483648, -7, 6}";
    expect(BY_CONSTANT("s32", "divide", "7"), ends, "{306783378, -306783378, -1, 0}");
    expect(BY_CONSTANT("s32", "divide", "2"), ends, "{1073741823, -1073741824, -3, 3}");
    expect(BY_CONSTANT("s32", "remainder", "2147483647"), ends, "{0, -1, -7, 6}");
    expect(BY_CONSTANT("u32", "divide", "7"), "{4294967295, 7, 6, 0}", "{613566756, 1, 0, 0}");
    expect(BY_CONSTANT("u32", "remainder", "1024"), "{4294967295, 1024, 6, 0}", "{1023, 0, 6, 0}");
}
