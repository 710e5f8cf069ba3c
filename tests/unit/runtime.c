// The rules of tenon.h: calls, donation, the caller's memory, streams and threads.

#include <criterion/criterion.h>
#include <limits.h>
#include <pthread.h>

#include "support/harness.h"

static const Setting cpu = {"cpu", .threads = 2};
static const Setting opaque = {"opaque:0"};
static const int64_t two = 2;
static const Shape pair = {TENON_S32, 1, &two};
static tenon_error error;

#define ADDER(header)    \
    "HloModule m" header \
    "\nENTRY e { x = s32[2] parameter(0) y = s32[2] parameter(1) r = s32[2] add(x, y) }"
#define MAY_ALIAS ADDER(", input_output_alias={ {}: (1, {}, may-alias) }")
#define MUST_ALIAS ADDER(", input_output_alias={ {}: (1, {}, must-alias) }")

// One executable of two inputs and a result.
typedef struct Fixture {
    tenon_device *device;
    tenon_executable *executable;
    tenon_buffer *inputs[2], *result;
    bool donate[2];
    tenon_call call;
} Fixture;

static tenon_buffer *new_pair(tenon_device *device, int32_t first, int32_t second) {
    tenon_buffer *buffer;
    must(tenon_buffer_create(device, pair, (int32_t[]){first, second}, &buffer, &error), &error);
    return buffer;
}

static void set_up(Fixture *fixture, const char *text, const Setting *setting) {
    *fixture = (Fixture){device_for(setting), compile_text(text, setting)};
    fixture->inputs[0] = new_pair(fixture->device, 1, 2);
    fixture->inputs[1] = new_pair(fixture->device, 10, 20);
    fixture->call =
        (tenon_call){sizeof(tenon_call), 2, fixture->inputs, 1, &fixture->result, fixture->donate};
}

static void tear_down(Fixture *fixture) {
    tenon_executable_release(fixture->executable);
    tenon_buffer_release(fixture->inputs[0]);
    tenon_buffer_release(fixture->inputs[1]);
    tenon_buffer_release(fixture->result);
    tenon_buffer_release(fixture->call.arena);
}

static bool holds(tenon_buffer *buffer, int32_t first, int32_t second) {
    int32_t found[2];
    must(tenon_buffer_read(buffer, found, sizeof found, &error), &error);
    return found[0] == first && found[1] == second;
}

static void expect_refusal(const Fixture *fixture, const char *message) {
    cr_expect_eq(tenon_run(fixture->executable, &fixture->call, &error), TENON_INVALID);
    cr_expect_str_eq(error.message, message, "found: %s", error.message);
}

Test(runtime, wrong_inputs_are_named) {
    Fixture f;
    set_up(&f, ADDER(""), &cpu);
    f.call.input_count = 1;
    expect_refusal(&f, "the program has 2 parameters, but was given 1 inputs");
    f.call.input_count = 2;
    tenon_buffer_release(f.inputs[1]);
    must(tenon_buffer_create(f.device, (Shape){TENON_F32, 2, (int64_t[]){2, 1}}, NULL, &f.inputs[1],
                             &error),
         &error);
    expect_refusal(&f, "parameter 1 (y) is s32[2], but was given f32[2,1]");
    tenon_buffer_release(f.inputs[1]);
    f.inputs[1] = new_pair(device_for(&opaque), 0, 0);
    expect_refusal(&f, "parameter 1 (y) is on opaque:0, but the program runs on cpu:0");
    cr_expect_null(f.result);
    tear_down(&f);
}

Test(runtime, a_donated_buffer_becomes_the_result_and_is_gone) {
    Fixture f;
    set_up(&f, MAY_ALIAS, &cpu);
    int32_t memory[2] = {10, 20};
    tenon_buffer_release(f.inputs[1]);
    must(tenon_buffer_wrap(f.device, pair, memory, &f.inputs[1], &error), &error);
    f.donate[0] = f.donate[1] = true;
    must(tenon_run(f.executable, &f.call, &error), &error);
    cr_expect(memory[0] == 11 && memory[1] == 22 && holds(f.result, 11, 22));
    cr_expect(holds(f.inputs[0], 1, 2), "an input that no result takes over is left alone");
    expect_refusal(&f, "parameter 1 (y) was given a buffer that has been donated");
    cr_expect_eq(tenon_buffer_read(f.inputs[1], memory, sizeof memory, &error), TENON_INVALID);
    tear_down(&f);
}

Test(runtime, must_alias_needs_donation_or_an_update_in_place) {
    Fixture f;
    set_up(&f, MUST_ALIAS, &cpu);
    expect_refusal(&f, "parameter 1 (y) must be donated, since the program says must-alias");
    f.call.results = &f.inputs[1];
    for (int i = 0; i < 3; i++)
        must(tenon_run(f.executable, &f.call, &error), &error);
    cr_expect(holds(f.inputs[1], 13, 26));
    tear_down(&f);
}

Test(runtime, a_buffer_that_is_written_may_be_given_only_once) {
    Fixture f;
    set_up(&f, MAY_ALIAS, &cpu);
    f.call.inputs = (tenon_buffer *[]){f.inputs[1], f.inputs[1]};
    f.donate[1] = true;
    expect_refusal(&f, "the memory of parameter 0 (x) would be overwritten by result");
    f.call.inputs = f.inputs;
    f.call.results = &f.inputs[0];
    expect_refusal(&f, "the memory of parameter 0 (x) would be overwritten by result");
    cr_expect(holds(f.inputs[0], 1, 2) && holds(f.inputs[1], 10, 20));
    tear_down(&f);
}

Test(runtime, wrapped_memory_that_overlaps_is_refused) {
    Fixture f;
    set_up(&f, ADDER(""), &cpu);
    int32_t memory[3] = {0};
    tenon_buffer_release(f.inputs[1]);
    must(tenon_buffer_wrap(f.device, pair, memory, &f.inputs[1], &error), &error);
    must(tenon_buffer_wrap(f.device, pair, memory + 1, &f.result, &error), &error);
    expect_refusal(&f, "the memory of parameter 1 (y) would be overwritten by result");
    tear_down(&f);
}

Test(runtime, wrapped_memory_is_not_donated_to_a_type_that_it_is_not_aligned_for) {
    tenon_executable *executable =
        compile_text("HloModule m, input_output_alias={ {}: (0, {}, may-alias) }\n"
                     "ENTRY e { x = u8[8] parameter(0) r = f64[] bitcast-convert(x) }",
                     &cpu);
    uint64_t memory[2] = {0};
    tenon_buffer *input, *result = NULL;
    must(tenon_buffer_wrap(device_for(&cpu), (Shape){TENON_U8, 1, &(int64_t){8}},
                           (char *)memory + 1, &input, &error),
         &error);
    tenon_call call = {sizeof call, 1, &input, 1, &result, &(bool){true}};
    cr_expect_eq(tenon_run(executable, &call, &error), TENON_INVALID);
    cr_expect(strstr(error.message, "is not aligned for its elements"), "%s", error.message);
    tenon_buffer_release(input);
    tenon_executable_release(executable);
}

Test(runtime, an_arena_that_is_too_small_is_refused) {
    Fixture f;
    set_up(&f, ADDER(""), &cpu);
    f.call.arena = new_pair(f.device, 0, 0);
    cr_expect_eq(tenon_run(f.executable, &f.call, &error), TENON_INVALID);
    cr_expect(strstr(error.message, "the arena has 8 bytes, but the program needs"));
    tear_down(&f);
}

Test(runtime, sizes_beyond_memory_are_refused_and_nothing_is_donated) {
    Fixture f;
    set_up(&f,
           "HloModule m, input_output_alias={ {}: (1, {}) } ENTRY e { x = s32[2] parameter(0) y = "
           "s32[2] parameter(1)"
           " big = s32[2,99999999] iota(), iota_dimension=0 few = s32[2,1] slice(big), "
           "slice={[0:2], [0:1]} r = s32[2] reshape(few) }",
           &opaque);
    f.donate[1] = true;
    cr_expect_eq(tenon_run(f.executable, &f.call, &error), TENON_OUT_OF_MEMORY);
    cr_expect(strstr(error.message, "but opaque:0 has only 67108864"), "found: %s", error.message);
    cr_expect(holds(f.inputs[1], 10, 20));
    tenon_buffer *buffer;
    cr_expect_eq(tenon_buffer_create(device_for(&cpu),
                                     (Shape){TENON_U8, 1, &(int64_t){INT64_C(1) << 45}}, NULL,
                                     &buffer, NULL),
                 TENON_OUT_OF_MEMORY);
    cr_expect_eq(tenon_buffer_create(device_for(&cpu),
                                     (Shape){TENON_F64, 2, (int64_t[]){INT64_MAX, 2}}, NULL,
                                     &buffer, NULL),
                 TENON_INVALID);
    tear_down(&f);
}

// Each use is on another stream, and the device does nothing until it is waited for.
Test(runtime, events_order_reads_and_writes_across_streams) {
    Fixture f;
    set_up(&f, ADDER(""), &opaque);
    tenon_executable *updater = compile_text(MUST_ALIAS, &opaque);
    tenon_event *events[2];
    must(tenon_start(f.executable, &f.call, &events[0], &error), &error);
    tenon_call update = {sizeof update, 2, f.inputs, 1, &f.inputs[1]};
    must(tenon_start(updater, &update, &events[1], &error), &error);
    must(tenon_buffer_write(f.inputs[0], (int32_t[]){7, 7}, 8, &error), &error);
    cr_expect(holds(f.inputs[0], 7, 7));
    cr_expect(holds(f.inputs[1], 11, 22), "the update came before the write to its input");
    cr_expect(holds(f.result, 11, 22), "the first run came before the update");
    for (int i = 0; i < 2; i++) {
        cr_expect_not_null(events[i]);
        cr_expect_eq(tenon_event_wait(events[i], &error), TENON_OK);
        tenon_event_release(events[i]);
    }
    tenon_executable_release(updater);
    tear_down(&f);
}

Test(runtime, inputs_and_executables_may_be_released_while_a_run_is_under_way) {
    Fixture f;
    set_up(&f, ADDER(""), &opaque);
    tenon_event *event;
    must(tenon_start(f.executable, &f.call, &event, &error), &error);
    tenon_buffer *result = f.result;
    f.result = NULL;
    tenon_event_release(event);
    tear_down(&f);
    cr_expect(holds(result, 11, 22));
    tenon_buffer_release(result);
}

Test(runtime, fallback_is_reported_and_can_be_forbidden) {
    const char *text = "ENTRY e { a = f32[2] parameter(0)\n r = f32[] dot(a, a), "
                       "lhs_contracting_dims={0}, rhs_contracting_dims={0} }";
    tenon_executable *executable = compile_text(text, &opaque);
    cr_assert_eq(tenon_executable_plan(executable)->fallback_count, 1);
    cr_expect_str_eq(tenon_executable_plan(executable)->fallbacks[0]->cause,
                     "opaque:0 declines this dot, so it runs on cpu:0");
    tenon_executable_release(executable);

    tenon_options options = options_for(&opaque);
    options.no_fallback = true;
    tenon_program *program = read_text(text);
    cr_expect_eq(tenon_compile(device_for(&opaque), program, &options, &executable, &error),
                 TENON_UNSUPPORTED);
    cr_expect_str_eq(
        error.message,
        "test: opaque:0 cannot run the dot 'r' (line 2): it declines, and fallback is forbidden");
    must(tenon_compile(device_for(&(Setting){"opaque:1"}), program, &options, &executable, &error),
         &error);
    cr_expect_eq(tenon_executable_plan(executable)->kernel_count, 1);
    tenon_executable_release(executable);
    tenon_program_release(program);
}

Test(runtime, a_file_that_cannot_be_read_is_not_called_missing) {
    tenon_program *program;
    cr_expect_eq(tenon_program_load(SOURCE_FOLDER "/absent", &program, &error), TENON_NOT_FOUND);
    char name[NAME_MAX + 2] = "";
    cr_expect_eq(tenon_program_load(memset(name, 'x', NAME_MAX + 1), &program, &error),
                 TENON_INVALID);
}

Test(runtime, variables_give_the_default_options) {
    tenon_options options;
    setenv("TENON_THREADS", "3", true);
    setenv("TENON_NO_FALLBACK", "1", true);
    must(tenon_options_initialize(&options, sizeof options, &error), &error);
    cr_expect(options.threads == 3 && options.no_fallback && !options.exact &&
              options.autotune_level == -1);
    setenv("TENON_EXACT", "maybe", true);
    cr_expect_eq(tenon_options_initialize(&options, sizeof options, &error), TENON_INVALID);
    cr_expect_str_eq(error.message, "expected TENON_EXACT to be 0 or 1, found 'maybe'");
}

Test(runtime, the_runtime_may_be_released_first) {
    tenon_runtime *runtime;
    tenon_device *device;
    must(tenon_runtime_create(BUILT_PLUGINS, &runtime, &error), &error);
    must(tenon_device_open(runtime, "cpu", &device, &error), &error);
    cr_expect_str_eq(tenon_device_name(device), "cpu:0");
    tenon_buffer *buffer = new_pair(device, 3, 4);
    tenon_runtime_release(runtime);
    cr_expect(holds(buffer, 3, 4));
    tenon_buffer_release(buffer);
}

typedef struct Caller {
    tenon_executable *executable;
    float sums[20];
} Caller;

static void *call_repeatedly(void *state) {
    Caller *caller = state;
    for (int i = 0; i < COUNT_OF(caller->sums); i++) {
        tenon_buffer *result = NULL;
        tenon_error own;
        must(tenon_run(caller->executable, &(tenon_call){sizeof(tenon_call), 0, NULL, 1, &result},
                       &own),
             &own);
        must(tenon_buffer_read(result, &caller->sums[i], sizeof(float), &own), &own);
        tenon_buffer_release(result);
    }
    return NULL;
}

Test(runtime, many_threads_get_the_same_bits_from_one_executable) {
    tenon_executable *executable =
        compile_text("add { a = f32[] parameter(0) b = f32[] parameter(1) c = f32[] add(a, b) } "
                     "ENTRY e { i = f32[300000] iota(), iota_dimension=0"
                     " s = f32[300000] sqrt(i) z = f32[] constant(0) r = f32[] reduce(s, z), "
                     "dimensions={0}, to_apply=add }",
                     &cpu);
    Caller callers[4];
    pthread_t threads[COUNT_OF(callers)];
    for (int i = 0; i < COUNT_OF(callers); i++) {
        callers[i].executable = executable;
        cr_assert_eq(pthread_create(&threads[i], NULL, call_repeatedly, &callers[i]), 0);
    }
    for (int i = 0; i < COUNT_OF(callers); i++) {
        pthread_join(threads[i], NULL);
        for (int k = 0; k < COUNT_OF(callers[i].sums); k++)
            cr_assert_eq(callers[i].sums[k], callers[0].sums[0]);
    }
    cr_expect_float_eq(callers[0].sums[0], 109544237.4, 200);
    tenon_executable_release(executable);
}

static void *stop_soon(void *stop) {
    nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    tenon_stop_runs(stop);
    return NULL;
}

#define ENDLESS(direction, limit)                                                                \
    "test { s = (s64[], s32[2]) parameter(0) i = s64[] get-tuple-element(s), index=0"            \
    " n = s64[] constant(" limit ") r = pred[] compare(i, n), direction=" direction " }"         \
    "step { s = (s64[], s32[2]) parameter(0) i = s64[] get-tuple-element(s), index=0"            \
    " a = s32[2] get-tuple-element(s), index=1 one = s64[] constant(1) j = s64[] add(i, one)"    \
    " b = s32[2] multiply(a, a) r = (s64[], s32[2]) tuple(j, b) }"                               \
    "ENTRY e { a = s32[2] parameter(0) i = s64[] constant(0) s = (s64[], s32[2]) tuple(i, a)"    \
    " w = (s64[], s32[2]) while(s), condition=test, body=step r = s32[2] get-tuple-element(w), " \
    "index=1 }"

Test(runtime, another_thread_can_stop_a_loop, .timeout = 60) {
    const char *const loops[] = {ENDLESS("LT", "1000000000000000"), ENDLESS("GE", "0")};
    const Setting *const settings[] = {&cpu, &(Setting){"interp"}};
    for (int i = 0; i < 4; i++) {
        tenon_executable *executable = compile_text(loops[i % 2], settings[i / 2]);
        tenon_buffer *input = new_pair(device_for(settings[i / 2]), 1, 1), *result = NULL;
        tenon_stop stop = {0};
        pthread_t thread;
        cr_assert_eq(pthread_create(&thread, NULL, stop_soon, &stop), 0);
        tenon_call call = {sizeof call, 1, &input, 1, &result, .stop = &stop};
        cr_expect_eq(tenon_run(executable, &call, &error), TENON_STOPPED);
        cr_expect_null(result);
        pthread_join(thread, NULL);
        tenon_buffer_release(input);
        tenon_executable_release(executable);
    }
}

static tenon_status stop_at_once(void *stop, const tenon_transfer *transfer, tenon_error *unused) {
    cr_expect_not(((tenon_stop *)stop)->is_set, "a step ran after the stop");
    tenon_stop_runs(stop);
    return TENON_OK;
}

Test(runtime, a_stop_is_seen_between_any_two_steps) {
    tenon_executable *executable = compile_text(
        "ENTRY e { x = s32[2] parameter(0) t = token[] after-all() u = token[] outfeed(x, t)"
        " v = token[] outfeed(x, u) r = s32[2] negate(x) }",
        &cpu);
    tenon_buffer *input = new_pair(device_for(&cpu), 1, 1), *result = NULL;
    tenon_stop stop = {0};
    tenon_callbacks callbacks = {sizeof callbacks, &stop, .outfeed = stop_at_once};
    tenon_call call = {sizeof call, 1, &input, 1, &result, .callbacks = &callbacks, .stop = &stop};
    cr_expect_eq(tenon_run(executable, &call, &error), TENON_STOPPED);
    tenon_buffer_release(input);
    tenon_executable_release(executable);
}
