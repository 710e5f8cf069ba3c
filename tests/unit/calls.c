// Custom calls that the embedder adds.

#include <criterion/criterion.h>
#include <stdio.h>

#include "support/harness.h"

static char diary[512];

// Writes down what it is told. Each result is its first operand's bytes, backward.
static tenon_status note_call(void *context, const tenon_custom_call *call, void *const *arrays,
                              tenon_error *error) {
    FILE *file = fmemopen(diary, sizeof diary, "a");
    fprintf(file, "%s %zu:%s", (const char *)context, call->config_size, call->config);
    for (int i = 0; i < call->setting_count; i++)
        fprintf(file, " %s=%s", call->settings[i].name, call->settings[i].value);
    for (int i = 0; i < call->operand_count; i++)
        fprintf(file, " %s %s", tenon_shape_label(call->shapes[i]).text,
                tenon_element_label(call->shapes[i].type, arrays[i]).text);
    fprintf(file, ";");
    fclose(file);
    for (int i = call->operand_count; i < call->operand_count + call->result_count; i++) {
        size_t size = type_bytes(call->shapes[i].type);
        size_t bytes = tenon_shape_bytes(call->shapes[i]);
        for (size_t at = 0; at < bytes; at += size)
            memcpy((char *)arrays[i] + at, (const char *)arrays[0] + bytes - size - at, size);
    }
    return TENON_OK;
}

static tenon_status give_up(void *context, const tenon_custom_call *call, void *const *arrays,
                            tenon_error *error) {
    return error_set(error, TENON_INVALID, "no luck");
}

static void add_call(const Setting *setting, tenon_call_handler *handler, const char *context) {
    tenon_error error;
    must(tenon_runtime_add_call(runtime_for(setting), "mine", handler, (void *)context, &error),
         &error);
    diary[0] = '\0';
}

#define CALL(name, shape, operands, more) \
    " " name " = " shape " custom-call(" operands "), custom_call_target=\"mine\"" more

Test(calls, run_on_the_host_from_any_device_with_the_programs_types) {
    const char *text =
        "ENTRY e { z = c64[2] parameter(0) n = s4[] parameter(1) w = c64[2] add(z, z)" CALL(
            "r", "c64[2]", "w, n",
            ", api_version=API_VERSION_TYPED_FFI, backend_config={uplo = 76 : ui8, name = \"a, "
            "b\", "
            "sizes = array<i64: 1, 2>, x = -1.5e-3 : f32}") " s = c64[2] multiply(r, z) }";
    for (const Setting *setting = all_settings(); setting->device; setting++) {
        add_call(setting, note_call, "a");
        cr_expect_str_eq(run_text(text, "{(1, 2), (0, 1)}; -3", setting), "{(-4, 2), (-4, 2)}");
        cr_expect_str_eq(diary,
                         "a 0: uplo=76 name=a, b sizes=[1, 2] x=-1.5e-3 c64[2] (2, 4) s4[] -3;");
    }
}

Test(calls, those_with_effects_all_run_in_order_and_the_others_only_if_needed) {
    const char *text = "ENTRY e { x = s32[] parameter(0) y = s32[] add(x, x)" CALL(
        "a", "()", "y", ", custom_call_has_side_effect=true, backend_config=\"one\\000\"")
        CALL("b", "s32[]", "x", ", backend_config=\"unused\"")
            CALL("c", "s32[]", "x", ", custom_call_has_side_effect=true") " r = s32[] negate(x) }";
    for (const Setting *setting = all_settings(); setting->device; setting++) {
        add_call(setting, note_call, "a");
        cr_expect_str_eq(run_text(text, "5", setting), "-5");
        cr_expect_str_eq(diary, "a 4:one s32[] 10;a 0: s32[] 5;");
    }
}

Test(calls, stablehlo_gives_the_same_settings) {
    const Setting cpu = {"cpu"};
    add_call(&cpu, note_call, "a");
    const char *text = "func.func @main(%x: tensor<2xi8>) -> tensor<2xi8> {"
                       " %r = stablehlo.custom_call @mine(%x) {mhlo.backend_config = {uplo = 76 : "
                       "ui8, sizes = dense<[1, 2]> : tensor<2xi64>, x = 0.5 : f64}}"
                       " : (tensor<2xi8>) -> tensor<2xi8> return %r : tensor<2xi8> }";
    cr_expect_str_eq(run_text(text, "{1, 2}", &cpu), "{2, 1}");
    cr_expect_str_eq(diary, "a 0: uplo=76 sizes=[1, 2] x=0.5 s8[2] 1;");
}

Test(calls, one_that_is_unknown_is_refused_and_one_that_fails_ends_the_run) {
    const Setting cpu = {"cpu"};
    const char *text = "ENTRY e { x = s32[] parameter(0)\n" CALL("r", "s32[]", "x", " }");
    cr_expect_str_eq(run_text(text, "1", &cpu),
                     "test: the custom call 'mine' is not supported, at 'r' (line 2)");
    add_call(&cpu, give_up, NULL);
    cr_expect_str_eq(run_text(text, "1", &cpu), "mine failed at 'r' (line 2): no luck");
    add_call(&cpu, note_call, "the newest");
    cr_expect_str_eq(run_text(text, "1", &cpu), "1");
}
