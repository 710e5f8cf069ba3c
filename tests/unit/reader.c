// The HLO reader and the printer: what is accepted, and what is said of the rest.

#include <criterion/criterion.h>
#include <stdio.h>

#include "support/harness.h"

static void expect_refusal(const char *text, tenon_status status, const char *message) {
    tenon_program *program;
    tenon_error error = {0};
    cr_expect_eq(tenon_program_read(text, strlen(text), "p.hlo", &program, &error), status,
                 "%s for %s", error.message, text);
    cr_expect_str_eq(error.message, message, "found: %s", error.message);
    cr_expect_null(program);
}

#define AFTER_PARAMETER(line) "ENTRY e {\n  a = f32[2,3] parameter(0)\n  " line "\n}"

Test(reader, syntax_errors_say_where_and_what_was_expected) {
    expect_refusal("", TENON_INVALID,
                   "p.hlo:1:1: expected an ENTRY computation, found the end of the text");
    expect_refusal(AFTER_PARAMETER("b = f32[2,3] add(a a)"), TENON_INVALID,
                   "p.hlo:3:22: expected ',' or ')', found 'a'");
    expect_refusal(AFTER_PARAMETER("b = f32[2,3] negate(c)"), TENON_INVALID,
                   "p.hlo:3:23: expected the name of an earlier instruction, found 'c'");
    expect_refusal(AFTER_PARAMETER("a = f32[] constant(1)"), TENON_INVALID,
                   "p.hlo:3:3: 'a' is defined twice");
    expect_refusal(AFTER_PARAMETER("b = u8[] constant(256)"), TENON_INVALID,
                   "p.hlo:3:21: expected a value of type u8, found '256'");
    expect_refusal(AFTER_PARAMETER("b = s32[3] constant({1, 2})"), TENON_INVALID,
                   "p.hlo:3:23: expected 3 entries, found 2");
    expect_refusal(AFTER_PARAMETER("b = f32[] parameter(2)"), TENON_INVALID,
                   "p.hlo:3:23: expected parameter number 1, found 2");
    expect_refusal(AFTER_PARAMETER("b = f32[2,3] negate(a), axis=1"), TENON_INVALID,
                   "p.hlo:3:27: expected an attribute of negate, found 'axis'");
}

Test(reader, text_that_contradicts_itself) {
    expect_refusal(AFTER_PARAMETER("b = f32[2,3] negate(s32[9] a)"), TENON_INVALID,
                   "p.hlo:3:23: expected the shape that 'a' was defined with");
    expect_refusal(AFTER_PARAMETER("b = f32[2,3] reverse(a), dimensions={0}, dimensions={1}"),
                   TENON_INVALID, "p.hlo:3:44: 'dimensions' is given twice");
    expect_refusal(AFTER_PARAMETER("b = pred[2,3] compare(a, a), direction=LT, type=UNSIGNED"),
                   TENON_INVALID, "p.hlo:3:51: expected FLOAT or TOTALORDER, found 'UNSIGNED'");
}

Test(reader, shape_errors_give_both_shapes) {
    expect_refusal(AFTER_PARAMETER("b = f32[3,2] negate(a)"), TENON_INVALID,
                   "p.hlo:3:16: negate: expected result 0 to be f32[2,3], found f32[3,2]");
    expect_refusal(AFTER_PARAMETER("b = f32[2,3] not(a)"), TENON_INVALID,
                   "p.hlo:3:16: not: is not defined for f32");
    expect_refusal(AFTER_PARAMETER("b = f32[7] reshape(a)"), TENON_INVALID,
                   "p.hlo:3:14: reshape: the elements of f32[2,3] do not make f32[7]");
    expect_refusal(AFTER_PARAMETER("b = f32[2,3] slice(a), slice={[0:2], [1:4]}"), TENON_INVALID,
                   "p.hlo:3:16: slice: dimension 1 of the slice lies outside f32[2,3]");
    expect_refusal(
        AFTER_PARAMETER(
            "b = f32[2,3] dot(a, a), lhs_contracting_dims={1}, rhs_contracting_dims={0}"),
        TENON_INVALID,
        "p.hlo:3:16: dot: the contracting dimensions of f32[2,3] and f32[2,3] differ");
    expect_refusal(
        AFTER_PARAMETER("b = f32[4294967296,4294967296] iota(), iota_dimension=0"), TENON_INVALID,
        "p.hlo:3:7: f32[4294967296,4294967296]: its size is over the limit of 2^46 bytes");
}

Test(reader, what_is_not_supported_is_named) {
    expect_refusal(AFTER_PARAMETER("b = f32[2,3] teleport(a)"), TENON_UNSUPPORTED,
                   "p.hlo:3:16: the operation 'teleport' is not supported");
    expect_refusal(AFTER_PARAMETER("b = f128[2,3] convert(a)"), TENON_UNSUPPORTED,
                   "p.hlo:3:7: the type 'f128' is not supported");
}

#define WITH_ALIASES(aliases)                                                                      \
    "HloModule m, input_output_alias={ " aliases                                                   \
    " }\nENTRY e { a = f32[2] parameter(0) b = f32[3] parameter(1) r = (f32[2], f32[2]) tuple(a, " \
    "a) }"

Test(reader, bad_aliases_are_named) {
    expect_refusal(
        WITH_ALIASES("{0}: (1, {})"), TENON_INVALID,
        "p.hlo:1:35: 'result[0]', f32[2], cannot alias parameter 'b', f32[3]: their sizes differ");
    expect_refusal(WITH_ALIASES("{0}: (2, {})"), TENON_INVALID,
                   "p.hlo:1:41: there is no parameter 2 to alias");
    expect_refusal(WITH_ALIASES("{2}: (0, {})"), TENON_INVALID,
                   "p.hlo:1:35: the result has no element 2 to alias");
    expect_refusal(WITH_ALIASES("{0}: (0, {}), {1}: (0, {})"), TENON_INVALID,
                   "p.hlo:1:55: parameter 'a' is aliased twice");
}

Test(reader, tuples_are_flattened_with_their_names_and_aliases) {
    tenon_program *program =
        read_text("HloModule m, input_output_alias={ {1}: (1, {1,0}, must-alias) }, buffer_donor={ "
                  "(0, {}) }\n"
                  "ENTRY e { state.1 = (s32[], (f32[2], u8[])) parameter(1)\n"
                  " p = bf16[4] parameter(0), metadata={op_name=\"p[\\'w\\']\"}\n"
                  " z = f32[2] constant({1, 2}) r = (bf16[4], f32[2]) tuple(p, z) }");
    cr_assert_eq(tenon_program_parameter_count(program), 4);
    cr_expect_str_eq(tenon_program_parameter(program, 0)->name, "p['w']");
    cr_expect_eq(tenon_program_parameter(program, 0)->donation, TENON_DONOR);
    cr_expect_eq(tenon_program_parameter(program, 1)->donation, TENON_KEPT);
    cr_expect_str_eq(tenon_program_parameter(program, 2)->name, "state[1][0]");
    cr_expect_eq(tenon_program_parameter(program, 2)->donation, TENON_MUST_ALIAS);
    cr_expect_eq(tenon_program_result(program, 1)->alias, 2);
    cr_expect_null(tenon_program_parameter(program, 4));
    tenon_program_release(program);
}

Test(reader, text_as_people_save_it) {
    static const char *const texts[] = {
        "\xef\xbb\xbfHloModule m\r\n\r\nENTRY e {\r\n\ta = s32[] parameter(0) // why\r\n\tROOT r = "
        "s32[] negate(a)\r\n}\r\n",
        "HloModule m\rENTRY e { // old line ends\r a = s32[] parameter(0) /* and\r more */ r = "
        "s32[] negate(a)\r}",
        "ENTRY %e.1 (a: s32[]) -> s32[] {\n %a = s32[]{:T(256)} parameter(0)\n ROOT %r = s32[] "
        "negate(s32[] %a)\n %unused = s32[] abs(%a) }",
    };
    for (int i = 0; i < COUNT_OF(texts); i++)
        cr_expect_str_eq(run_text(texts[i], "4", &reference_setting), "-4");
}

Test(reader, utf16) {
    const char *text = "ENTRY e { a = s32[] parameter(0) }";
    char wide[128] = "\xff\xfe";
    for (size_t i = 0; text[i]; i++)
        wide[2 + 2 * i] = text[i];
    tenon_program *program;
    cr_assert_eq(tenon_program_read(wide, 2 + 2 * strlen(text), "p", &program, NULL), TENON_OK);
    cr_expect_str_eq(tenon_program_parameter(program, 0)->name, "a");
    tenon_program_release(program);
}

Test(reader, every_narrow_float_is_printed_so_that_it_reads_back) {
    for (tenon_type type = TENON_F16; type <= TENON_BF16; type++) {
        int wrong = 0;
        for (uint32_t bits = 0; bits <= UINT16_MAX; bits++) {
            uint16_t again = 0;
            wrong += !element_parse(type, tenon_element_label(type, &bits).text, &again) ||
                     again != bits;
        }
        cr_expect_eq(wrong, 0);
    }
}

static void keep_text(void *kept, const char *title, const char *text) {
    *(char **)kept = strdup(text);
}

static char *printed(tenon_program *program) {
    char *text = NULL;
    cr_assert_eq(tenon_program_print(program, keep_text, &text, NULL), TENON_OK);
    tenon_program_release(program);
    return text;
}

Test(reader, an_exported_program_prints_as_it_reads) {
    tenon_program *program;
    cr_assert_eq(tenon_program_load(SOURCE_FOLDER "/examples/spirals.hlo", &program, NULL),
                 TENON_OK);
    char *first = printed(program);
    char *second = printed(read_text(first));
    cr_expect_gt(strlen(first), 10000);
    cr_expect_str_eq(first, second);
    free(first);
    free(second);
}

Test(reader, deep_nesting_is_refused) {
    enum { DEPTH = 100000 };
    char *text = calloc(DEPTH + 32, 1);
    int length = snprintf(text, 32, "ENTRY e { a = ");
    memset(text + length, '(', DEPTH);
    expect_refusal(text, TENON_UNSUPPORTED, "p.hlo:1:216: tuples nest more than 200 deep");
    free(text);
}
