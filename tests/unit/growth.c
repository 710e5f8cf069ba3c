// Callers whose structs are of another version than the library's, or wrongly filled in.

#include <criterion/criterion.h>

#include "support/harness.h"

static const Setting cpu = {"cpu"};
static const char negation[] = "ENTRY e { x = s32[] parameter(0) r = s32[] negate(x) }";
static tenon_error error;

static tenon_status compile_with(const tenon_options *options) {
    tenon_program *program = read_text(negation);
    tenon_executable *executable;
    tenon_status status = tenon_compile(device_for(&cpu), program, options, &executable, &error);
    tenon_executable_release(executable);
    tenon_program_release(program);
    return status;
}

Test(growth, newer_options_work_unless_a_new_member_is_set) {
    struct {
        tenon_options known;
        int64_t newer;
    } options;
    memset(&options, 0xff, sizeof options);
    must(tenon_options_initialize(&options.known, sizeof options, &error), &error);
    cr_expect_eq(compile_with(&options.known), TENON_OK, "%s", error.message);
    options.newer = 1;
    cr_expect_eq(compile_with(&options.known), TENON_UNSUPPORTED);
    cr_expect(strstr(error.message, "this tenon_options sets a member that is newer"));
}

Test(growth, a_size_that_was_never_released_is_refused) {
    tenon_options options = options_for(&cpu);
    cr_expect_eq(tenon_options_initialize(&options, sizeof &options, &error), TENON_INVALID);
    const size_t sizes[] = {0, offsetof(tenon_options, dump), sizeof options + 1, SIZE_MAX - 7};
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        options.size = sizes[i];
        cr_expect_eq(compile_with(&options), TENON_INVALID);
        cr_expect_str_eq(error.message,
                         "expected a tenon_options whose size is set to sizeof(tenon_options)");
    }
}

Test(growth, calls_with_parts_missing) {
    tenon_executable *executable = compile_text(negation, &cpu);
    tenon_buffer *input, *result = NULL;
    must(tenon_buffer_create(device_for(&cpu), scalar_shape(TENON_S32), NULL, &input, &error),
         &error);
    cr_expect_eq(tenon_buffer_write(input, NULL, 4, &error), TENON_INVALID);
    cr_expect_eq(tenon_buffer_read(input, NULL, 4, &error), TENON_INVALID);
    const struct {
        const tenon_call *call;
        const char *message;
    } cases[] = {
        {NULL, "expected a tenon_call whose size"},
        {&(tenon_call){0, 1, &input, 1, &result}, "expected a tenon_call whose size"},
        {&(tenon_call){sizeof(tenon_call), 1, NULL, 1, &result}, "list of inputs is NULL"},
        {&(tenon_call){sizeof(tenon_call), 1, &input, 1, NULL}, "list of results is NULL"},
        {&(tenon_call){sizeof(tenon_call), 1, &input, 1, &result,
                       .callbacks = &(tenon_callbacks){0}},
         "expected a tenon_callbacks whose size"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        cr_expect_eq(tenon_run(executable, cases[i].call, &error), TENON_INVALID);
        cr_expect(strstr(error.message, cases[i].message), "%s", error.message);
    }
    tenon_buffer_release(input);
    tenon_executable_release(executable);
}
