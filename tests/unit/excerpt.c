// Programs made from parts of others.

#include <criterion/criterion.h>
#include <string.h>

#include "support/harness.h"

static const char text[] =
    "twice { a = s32[2] parameter(0) b = s32[2] add(a, a) }\n"
    "ENTRY e { x = s32[2] parameter(0) y = s32[2] call(x), to_apply=twice\n"
    "  k = s32[2] constant({10, 20}) z = s32[2] multiply(y, k) n = s32[2] negate(z)\n"
    "  t = token[] after-all() o = token[] outfeed(n, t) r = (s32[2], token[]) tuple(n, o) }";

static tenon_program *read_inlined(void) {
    tenon_program *read = read_text(text);
    tenon_program *inlined;
    tenon_error error;
    must(tenon_program_inline(read, &inlined, &error), &error);
    tenon_program_release(read);
    return inlined;
}

static Value *value_named(const tenon_program *program, const char *name) {
    Graph *graph = tenon_program_graph(program);
    for (int i = 0; i < graph->node_count; i++)
        if (strcmp(graph->nodes[i]->origin->name, name) == 0)
            return graph->nodes[i]->results[0];
    return NULL;
}

Test(excerpt, computes_between_values_and_outlives_its_program) {
    tenon_program *whole = read_inlined();
    Value *parameters[] = {value_named(whole, "b")};
    Value *results[] = {value_named(whole, "n"), parameters[0]};
    tenon_excerpt excerpt = {sizeof excerpt, 1, 2, parameters, results, (bool[]){true}};
    tenon_program *part;
    tenon_error error;
    must(tenon_program_extract(whole, &excerpt, &part, &error), &error);
    tenon_program_release(whole);
    cr_assert_eq(tenon_program_graph(part)->node_count, 3);
    cr_assert_eq(tenon_program_parameter(part, 0)->donation, TENON_DONOR);

    Data inputs = data_for(part, false);
    memcpy(inputs.arrays[0], (int32_t[]){3, 4}, 2 * sizeof(int32_t));
    Data outputs;
    must(run_program(part, &reference_setting, inputs, 0, &outputs, &error), &error);
    cr_assert_arr_eq(outputs.arrays[0], ((int32_t[]){-30, -80}), 2 * sizeof(int32_t));
    cr_assert_arr_eq(outputs.arrays[1], ((int32_t[]){3, 4}), 2 * sizeof(int32_t));
    data_release(&inputs);
    data_release(&outputs);
    tenon_program_release(part);
}

static void expect_refusal(tenon_program *whole, tenon_excerpt excerpt, tenon_status status,
                           const char *words) {
    tenon_program *part;
    tenon_error error;
    cr_assert_eq(tenon_program_extract(whole, &excerpt, &part, &error), status);
    cr_assert_null(part);
    cr_assert_not_null(strstr(error.message, words), "%s", error.message);
}

Test(excerpt, refuses_what_makes_no_program) {
    tenon_program *whole = read_inlined();
    Value *twice[] = {value_named(whole, "z"), value_named(whole, "z")};
    Value *sent[] = {value_named(whole, "o")};
    size_t size = sizeof(tenon_excerpt);
    expect_refusal(whole, (tenon_excerpt){size, 0, 1, NULL, twice}, TENON_INVALID, "parameter 0");
    expect_refusal(whole, (tenon_excerpt){size, 2, 1, twice, twice}, TENON_INVALID, "repeats");
    expect_refusal(whole, (tenon_excerpt){size, 1, 1, twice, sent}, TENON_UNSUPPORTED, "outfeed");
    expect_refusal(whole, (tenon_excerpt){0, 1, 1, twice, twice}, TENON_INVALID, "size");
    tenon_program_release(whole);
}
