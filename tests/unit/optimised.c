// What XLA's own passes leave in HLO: layouts, bitcasts, asynchronous pairs and collectives.

#include <criterion/criterion.h>

#include "support/harness.h"

#define UNARY(in, rest) "ENTRY e { a = " in " parameter(0) r = " rest " }"
#define SUM "sum { a = s32[] parameter(0) b = s32[] parameter(1) c = s32[] add(a, b) }\n"
#define TWO_BY_THREE "{{1, 2, 3}, {4, 5, 6}}"

static void expect(const char *program, const char *inputs, const char *results) {
    const char *found = run_text(program, inputs, &reference_setting);
    cr_expect_str_eq(found, results, "reference mode gave %s for %s", found, program);
    found = run_text(program, inputs, &(Setting){"cpu"});
    cr_expect_str_eq(found, results, "cpu gave %s for %s", found, program);
}

static void expect_refusal(const char *text, const char *cause) {
    tenon_program *program;
    tenon_error error = {0};
    cr_expect_neq(tenon_program_read(text, strlen(text), "p.hlo", &program, &error), TENON_OK);
    cr_expect_not_null(strstr(error.message, cause), "found: %s", error.message);
}

Test(optimised, a_bitcast_keeps_the_order_in_memory) {
    expect(UNARY("s32[2,3]{1,0}", "s32[3,2]{1,0} bitcast(a)"), TWO_BY_THREE,
           "{{1, 2}, {3, 4}, {5, 6}}");
    expect(UNARY("s32[2,3]{1,0}", "s32[3,2]{0,1} bitcast(a)"), TWO_BY_THREE,
           "{{1, 4}, {2, 5}, {3, 6}}");
    expect(UNARY("s32[2,3]{0,1}", "s32[6]{0} bitcast(a)"), TWO_BY_THREE, "{1, 4, 2, 5, 3, 6}");
    expect(UNARY("s32[2,3]{0,1:T(8,128)S(1)}", "s32[2,3] bitcast(a)"), TWO_BY_THREE,
           "{{1, 4, 2}, {5, 3, 6}}");
    // Neither order is its own inverse.
    expect(UNARY("s32[12]", "s32[2,3,2]{0,2,1} bitcast(a)"),
           "{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}",
           "{{{0, 2}, {4, 6}, {8, 10}}, {{1, 3}, {5, 7}, {9, 11}}}");
    expect(UNARY("s32[2,3,2]{0,2,1}", "s32[12] bitcast(a)"),
           "{{{0, 2}, {4, 6}, {8, 10}}, {{1, 3}, {5, 7}, {9, 11}}}",
           "{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}");
    expect(UNARY("s32[1,1]{0,1}", "s32[]{:T(128)} bitcast(a)"), "{{7}}", "7");
}

Test(optimised, a_copy_changes_only_what_a_bitcast_sees) {
    expect(UNARY("s32[2,3]{1,0}", "s32[2,3]{0,1} copy(a)"), TWO_BY_THREE, TWO_BY_THREE);
    expect(UNARY("s32[2,3]{1,0}", "s32[2,3]{0,1} copy(a) t = (s32[2,3]{0,1}) tuple(r)"
                                  " g = s32[2,3]{0,1} get-tuple-element(t), index=0"
                                  " b = s32[3,2]{1,0} bitcast(g), control-predecessors={r}"),
           TWO_BY_THREE, "{{1, 4}, {2, 5}, {3, 6}}");
}

Test(optimised, a_bitcast_may_change_the_type) {
    expect(UNARY("f32[2]", "s32[2,1] bitcast(a)"), "{1, -0}", "{{1065353216}, {-2147483648}}");
    expect(UNARY("u16[2]", "u8[2,2]{0,1} bitcast(a)"), "{513, 1027}", "{{1, 3}, {2, 4}}");
    expect(UNARY("u8[2,2]{0,1}", "u16[2] bitcast(a)"), "{{1, 3}, {2, 4}}", "{513, 1027}");
    expect(UNARY("pred[2]", "u16[] bitcast(a)"), "{false, true}", "256");
    expect(UNARY("u16[]", "pred[2] bitcast(a)"), "256", "{false, true}");
    expect(UNARY("c64[2]", "f32[4] bitcast(a)"), "{(1, 2), (3, 4)}", "{1, 2, 3, 4}");
    expect(UNARY("u4[2]{0:E(4)}", "u8[] bitcast(a)"), "{1, 2}", "33");
}

Test(optimised, asynchronous_pairs) {
    expect(UNARY("s32[2]", "(s32[2]{0:S(1)}, s32[2], u32[]) copy-start(a) d = s32[2] copy-done(r)"),
           "{1, 2}", "{1, 2}");
    expect("f { a = s32[2] parameter(0) r = s32[2] negate(a) }" UNARY(
               "s32[2]", "((s32[2]), s32[2], s32[]) async-start(a), calls=f,"
                         " async_execution_thread=\"host\""
                         " u = ((s32[2]), s32[2], s32[]) async-update(r) d = s32[2] async-done(u)"),
           "{1, 2}", "{-1, -2}");
    expect(UNARY("s32[3]", "((s32[3]), s32[2], s32[]) slice-start(a), slice={[1:3]}"
                           " d = s32[2] slice-done(r)"),
           "{1, 2, 3}", "{2, 3}");
    expect(SUM UNARY("s32[2]", "(s32[2], s32[2]) all-reduce-start(a, a), to_apply=sum"
                               " d = (s32[2], s32[2]) all-reduce-done(r)"),
           "{1, 2}", "{1, 2}; {1, 2}");
    expect(UNARY("s32[2]", "(s32[2], s32[2], u32[], u32[]) collective-permute-start(a),"
                           " source_target_pairs={} d = s32[2] collective-permute-done(r)"),
           "{1, 2}", "{0, 0}");
}

Test(optimised, one_device_is_its_own_collective) {
    expect(SUM UNARY("s32[2]", "s32[2] all-reduce(a), replica_groups={}, to_apply=sum"
                               " b = s32[2] all-gather(r), replica_groups=[1,1]<=[1,1]T(1,0),"
                               " dimensions={0}, channel_id=1, use_global_device_ids=true"
                               " c = s32[2] reduce-scatter(b), replica_groups={{0}}, to_apply=sum"
                               " d = s32[2] all-to-all(c), replica_groups=mesh['x'=1] {'x'}"
                               " f = s32[2] collective-broadcast(d), replica_groups={{0}}"
                               " g = s32[2] collective-permute(f), source_target_pairs={{0,0}}"),
           "{1, 2}", "{1, 2}");
    expect(UNARY("s32[2,3]", "u32[] replica-id() p = u32[] partition-id()"
                             " d = s32[2,3] domain(a), domain={kind=\"sharding\", entry={}}"
                             " n = s32[] get-dimension-size(d), dimensions={1}"
                             " t = (u32[], u32[], s32[]) tuple(r, p, n)"),
           TWO_BY_THREE, "0; 0; 3");
}

Test(optimised, top_k_as_a_custom_call) {
    expect(UNARY("f32[1,4]", "(f32[1,2], s32[1,2]) custom-call(a), custom_call_target=\"TopK\""),
           "{{1, 9, 3, 9}}", "{{9, 9}}; {{1, 3}}");
}

Test(optimised, each_state_of_the_generator_is_new) {
    expect("ENTRY e { a = u64[2] rng-get-and-update-state(), delta=9"
           " b = u64[2] rng-get-and-update-state(), delta=9"
           " r = pred[2] compare(a, b), direction=NE }",
           "", "{false, true}");
}

Test(optimised, refusals) {
    static const char *const cases[][2] = {
        {UNARY("s32[2,3]", "s32[7] bitcast(a)"), "the bits of s32[2,3] do not make s32[7]"},
        {UNARY("s32[2,3]{0,0}", "s32[6] bitcast(a)"), "of s32[2,3] to have each dimension once"},
        {UNARY("s32[6]", "s32[2,3]{0} bitcast(a)"), "of s32[2,3] to have each dimension once"},
        {UNARY("(s32[6])", "s32[6] bitcast(a)"), "expected an array, found a tuple"},
        {UNARY("s32[6]", "s32[6] bitcast()"), "bitcast: expected 1 operand, found 0"},
        {UNARY("s32[6]", "s32[6] copy-start(a)"), "expected a tuple of the operands and the"},
        {UNARY("s32[6]", "s32[6] copy-done(a)"), "copy-done: expected one tuple"},
        {UNARY("s32[6]", "s32[6] wait-done(a)"), "the operation 'wait-done' is not supported"},
        {UNARY("s32[6]", "((), s32[6]) constant-start()"), "'constant-start' is not supported"},
        {UNARY("s32[6]", "s32[] get-dimension-size(a), dimensions={1}"), "one dimension of s32[6]"},
        {UNARY("s32[2]", "s32[4] all-gather(a), dimensions={0}"), "several devices"},
        {UNARY("s32[2]", "s32[2] all-to-all(a), replica_groups={{0,1}}"), "several devices"},
        {UNARY("s32[2]", "s32[2] all-to-all(a), replica_groups=[1,2]<=[2]"), "several devices"},
        {UNARY("s32[2]", "s32[2] all-to-all(a), replica_groups=mesh['x'=2] {}"), "several devices"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        expect_refusal(cases[i][0], cases[i][1]);
}
