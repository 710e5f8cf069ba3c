// The stream pool, graphs and failures, judged by the simulators' own counts.

#include <stdio.h>

#include "gpusim/gpusim.h"
#include "simulated/fixture.h"

static tenon_status run_chains(Simulation *simulation, tenon_executable *executable) {
    double sum;
    TRY(run_on_fills(simulation, executable, sample_chains, 1, 2, &sum));
    cr_expect_eq(sum, 13 * SAMPLE_LENGTH, "%s gave %g", simulation->name, sum);
    return TENON_OK;
}

static void run_often(Simulation *simulation, tenon_executable *executable, int times) {
    for (int i = 0; i < times; i++)
        must(run_chains(simulation, executable), &simulation->error);
}

// ---- The pool ----------------------------------------------------------------------------------

static void check_warm_runs(Simulation *simulation) {
    tenon_executable *first = compile_for(simulation, sample_chains);
    reset_counts();
    run_often(simulation, first, 8);
    cr_expect_eq(count_of("streams_used"), tenon_executable_plan(first)->stream_count);
    cr_expect_geq(count_of("streams_used"), 2);
    reset_counts();
    run_often(simulation, first, 100);
    static const char *const none[] = {"streams_created", "events_created", "allocations",
                                       "pinned_allocations", "graphs_instantiated"};
    for (int i = 0; i < COUNT_OF(none); i++)
        cr_expect_eq(count_of(none[i]), 0, "%s: %lld %s", simulation->name, count_of(none[i]),
                     none[i]);
    cr_expect_eq(count_of("graph_launches"), 100);

    tenon_executable *second = compile_for(simulation, sample_chains);
    run_often(simulation, second, 3);
    cr_expect_eq(count_of("streams_created"), 0);
    tenon_executable_release(first);
    tenon_executable_release(second);
}

Test(running, warm_runs_and_a_second_executable_create_no_stream) {
    on_each_vendor(check_warm_runs);
}

static void check_broken_streams(Simulation *simulation) {
    tenon_executable *executable = compile_for(simulation, sample_chains);
    run_often(simulation, executable, 3);
    __typeof__(&gpusim_break_stream) break_stream;
    find_control("gpusim_break_stream", (void *)&break_stream);
    int broken = 0;
    while (break_stream(broken) == 0)
        broken++;
    reset_counts();
    run_often(simulation, executable, 3);
    cr_expect(broken > 0 && count_of("streams_destroyed") == broken);
    tenon_executable_release(executable);
}

Test(running, a_stream_in_error_is_dropped) {
    on_each_vendor(check_broken_streams);
}

// ---- Order -------------------------------------------------------------------------------------

// The two priorities have different streams, so nothing but events orders these runs: the first two
// share an arena, the third overwrites what they read, and the last reads what the third wrote.
static void check_order_once(Simulation *simulation, tenon_executable *const *executables) {
    const Shape row = {TENON_S32, 1, (const int64_t[]){SAMPLE_LENGTH}};
    tenon_error *error = &simulation->error;
    tenon_buffer *b[6] = {0};
    for (int i = 0; i < 3; i++)
        must(create_filled(simulation, row, i + 1, &b[i]), error);
    const tenon_call calls[] = {
        {sizeof(tenon_call), 2, (tenon_buffer *[]){b[0], b[1]}, 1, &b[3], .priority = TENON_URGENT},
        {sizeof(tenon_call), 2, (tenon_buffer *[]){b[0], b[2]}, 1, &b[4]},
        {sizeof(tenon_call), 2, (tenon_buffer *[]){b[2], b[1]}, 1, &b[2], .priority = TENON_URGENT},
        {sizeof(tenon_call), 2, (tenon_buffer *[]){b[0], b[2]}, 1, &b[5]}};
    for (int i = 0; i < COUNT_OF(calls); i++) {
        tenon_event *event;
        must(tenon_start(executables[MAX(i - 1, 0)], &calls[i], &event, error), error);
        tenon_event_release(event);
    }
    static const int32_t wanted[] = {1, 2, 15, 13, 19, 91};
    for (int i = COUNT_OF(b) - 1; i >= 0; i--) {
        int32_t found[SAMPLE_LENGTH];
        must(tenon_buffer_read(b[i], found, sizeof found, error), error);
        cr_assert(found[0] == wanted[i] && found[SAMPLE_LENGTH - 1] == wanted[i],
                  "buffer %d holds %d", i, found[0]);
        tenon_buffer_release(b[i]);
    }
}

static void check_order(Simulation *simulation) {
    for (int seed = 0; seed < 24; seed++) {
        char text[16];
        snprintf(text, sizeof text, "%d", seed);
        set_knob("GPUSIM_SEED", text);
        tenon_executable *executables[3];
        for (int i = 0; i < COUNT_OF(executables); i++)
            executables[i] = compile_for(simulation, sample_chains);
        for (int i = 0; i < 3; i++)
            check_order_once(simulation, executables);
        for (int i = 0; i < COUNT_OF(executables); i++)
            tenon_executable_release(executables[i]);
    }
}

Test(running, runs_keep_their_order_across_streams) {
    on_each_vendor(check_order);
}

// The first run of each is on another stream than its constants went by, and both use one arena.
static void check_constants_and_arena(Simulation *simulation) {
    static const char text[] =
        "less { a = s32[] parameter(0) b = s32[] parameter(1) r = pred[] compare(a, b), "
        "direction=LT }"
        "ENTRY e { x = s32[2] parameter(0) c = s32[2] constant({20, 10}) y = s32[2] add(x, c)"
        " s = s32[2] sort(y), dimensions={0}, to_apply=less r = s32[2] reverse(s), dimensions={0} "
        "}";
    tenon_error *error = &simulation->error;
    for (int turn = 0; turn < 24; turn++) {
        tenon_buffer *b[5] = {0};
        for (int i = 0; i < 2; i++)
            must(create_filled(simulation, (Shape){TENON_S32, 1, &(int64_t){2}}, turn + i, &b[i]),
                 error);
        must(tenon_buffer_create(simulation->device, (Shape){TENON_U8, 1, &(int64_t){4096}}, NULL,
                                 &b[4], error),
             error);
        tenon_executable *executables[2] = {compile_for(simulation, text),
                                            compile_for(simulation, text)};
        for (int i = 0; i < 2; i++) {
            tenon_event *event;
            tenon_call call = {sizeof call,
                               1,
                               b + i,
                               1,
                               b + 2 + i,
                               .arena = b[4],
                               .priority = i ? TENON_ORDINARY : TENON_URGENT};
            must(tenon_start(executables[i], &call, &event, error), error);
            tenon_event_release(event);
        }
        for (int i = 0; i < 2; i++) {
            int32_t found[2];
            must(tenon_buffer_read(b[2 + i], found, sizeof found, error), error);
            cr_assert(found[0] == 20 + turn + i && found[1] == 10 + turn + i);
            tenon_executable_release(executables[i]);
        }
        for (int i = 0; i < COUNT_OF(b); i++)
            tenon_buffer_release(b[i]);
        restart(simulation); // or the cache would hand back memory that still holds the constants
    }
}

Test(running, runs_wait_for_their_constants_and_for_a_shared_arena) {
    on_each_vendor(check_constants_and_arena);
}

static void check_loops(Simulation *simulation) {
    static const char text[] =
        "test { s = (s32[], s32[4]) parameter(0) i = s32[] get-tuple-element(s), index=0"
        " n = s32[] constant(1000) r = pred[] compare(i, n), direction=LT }"
        "step { s = (s32[], s32[4]) parameter(0) i = s32[] get-tuple-element(s), index=0"
        " x = s32[4] get-tuple-element(s), index=1 one = s32[] constant(1) j = s32[] add(i, one)"
        " b = s32[4] broadcast(i), dimensions={} y = s32[4] add(x, b) r = (s32[], s32[4]) tuple(j, "
        "y) }"
        "ENTRY e { x = s32[4] parameter(0) unused = s32[] parameter(1) z = s32[] constant(0)"
        " s = (s32[], s32[4]) tuple(z, x) w = (s32[], s32[4]) while(s), condition=test, body=step"
        " r = s32[4] get-tuple-element(w), index=1 }";
    tenon_executable *executable = compile_for(simulation, text);
    reset_counts();
    double sum;
    must(run_on_fills(simulation, executable, text, 0, 0, &sum), &simulation->error);
    cr_expect_eq(sum, 4 * 499500);
    cr_expect(count_of("graph_launches") > 0 && count_of("graph_launches") < 100);
    cr_expect_eq(count_of("bytes_downloaded"), 16, "the host has no part in a counted loop");
    tenon_executable_release(executable);
}

Test(running, a_counted_loop_is_replayed_many_turns_at_a_time) {
    on_each_vendor(check_loops);
}

// ---- Memory ------------------------------------------------------------------------------------

static void check_lack_of_memory(Simulation *simulation) {
    set_knob("GPUSIM_MEMORY", "10000000");
    restart(simulation);
    tenon_error *error = &simulation->error;
    Shape large = {TENON_U8, 1, &(int64_t){6 << 20}};
    tenon_buffer *first;
    tenon_buffer *second;
    must(tenon_buffer_create(simulation->device, large, NULL, &first, error), error);
    cr_expect_eq(tenon_buffer_create(simulation->device, large, NULL, &second, error),
                 TENON_OUT_OF_MEMORY);
    cr_expect(strstr(error->message, "6291456 bytes were asked for, and 3708544 are free"), "%s",
              error->message);
    tenon_buffer_release(first);
    must(tenon_buffer_create(simulation->device, large, NULL, &second, error), error);
    tenon_executable *executable = compile_for(simulation, sample_chains);
    run_often(simulation, executable, 1);
    tenon_executable_release(executable);
    tenon_buffer_release(second);
}

Test(running, out_of_memory_gives_both_sizes_and_the_device_goes_on) {
    on_each_vendor(check_lack_of_memory);
}

// The simulators fault on a signed overflow. The array is never filled, so it holds their poison.
static void check_wide_indices(Simulation *simulation) {
    static const char text[] =
        "HloModule m, input_output_alias={ {0}: (0, {}) } ENTRY e { x = u8[3,800000000] "
        "parameter(0)"
        " i = s32[] parameter(1) u = u8[1,3] constant({{5, 6, 7}}) two = s32[] constant(2)"
        " y = u8[3,800000000] dynamic-update-slice(x, u, two, i)"
        " s = u8[1,2] slice(y), slice={[2:3], [799999997:800000000:2]} r = (u8[3,800000000], "
        "u8[1,2]) tuple(y, s) }";
    set_knob("GPUSIM_MEMORY", "3000000000");
    restart(simulation);
    tenon_error *error = &simulation->error;
    tenon_executable *executable = compile_for(simulation, text);
    tenon_buffer *buffers[3] = {0};
    must(tenon_buffer_create(simulation->device, (Shape){TENON_U8, 2, (int64_t[]){3, 800000000}},
                             NULL, &buffers[1], error),
         error);
    must(create_filled(simulation, scalar_shape(TENON_S32), 2e9, &buffers[0]), error);
    tenon_call call = {sizeof call, 2, (tenon_buffer *[]){buffers[1], buffers[0]}, 2, buffers + 1};
    must(tenon_run(executable, &call, error), error);
    uint8_t found[2];
    must(tenon_buffer_read(buffers[2], found, sizeof found, error), error);
    cr_expect(found[0] == 5 && found[1] == 7);
    for (int i = 0; i < COUNT_OF(buffers); i++)
        tenon_buffer_release(buffers[i]);
    tenon_executable_release(executable);
}

Test(running, offsets_past_32_bits) {
    on_each_vendor(check_wide_indices);
}

// ---- Failures ----------------------------------------------------------------------------------

static void check_sticky_error(Simulation *simulation) {
    tenon_executable *executable = compile_for(simulation, sample_chains);
    run_often(simulation, executable, 3);
    set_knob("GPUSIM_FAIL", simulation->is_cuda ? "cuGraphLaunch:1:700" : "hipGraphLaunch:1:700");
    for (int i = 0; i < 3; i++) {
        cr_expect_eq(run_chains(simulation, executable), TENON_DEVICE_FAILED);
        cr_expect(strstr(simulation->error.message, "(700)"), "%s", simulation->error.message);
    }
    tenon_executable_release(executable);
    revive();
}

Test(running, a_sticky_error_is_reported_every_time) {
    on_each_vendor(check_sticky_error);
}

static void fail_call(int number) {
    char text[32];
    snprintf(text, sizeof text, "*:%d", number);
    reset_counts();
    set_knob("GPUSIM_FAIL", text);
}

// A failure may be reported or worked around, but a result must never be wrong.
static void check_failures_in_runs(Simulation *simulation) {
    for (int number = 1; number == 1 || count_of("injected_failures") > 0; number++) {
        set_knob("GPUSIM_FAIL", NULL);
        tenon_executable *executable = compile_for(simulation, sample_chains);
        fail_call(number);
        for (int run = 0; run < 3; run++)
            run_chains(simulation, executable);
        set_knob("GPUSIM_FAIL", NULL);
        run_often(simulation, executable, 2);
        tenon_executable_release(executable);
    }
}

Test(running, any_call_of_a_run_may_fail) {
    on_each_vendor(check_failures_in_runs);
}

static void check_failures_in_compiles(Simulation *simulation) {
    const char *text = sample_products[IMAGE_GRADIENT];
    tenon_executable_release(compile_for(simulation, text));
    for (int number = 1; number == 1 || count_of("injected_failures") > 0;
         number += 1 + number / 10) {
        forget_tunings(simulation);
        fail_call(number);
        tenon_executable *executable = try_compiling(simulation, text);
        set_knob("GPUSIM_FAIL", NULL);
        double sum = 0;
        if (executable)
            must(run_on_fills(simulation, executable, text, 1, 1, &sum), &simulation->error);
        cr_expect(!executable || (int)(sum + 0.5) == 2 * 8 * 8 * 13 * 13, "call %d: %g", number,
                  sum);
        tenon_executable_release(executable);
    }
}

Test(running, any_call_of_a_compile_may_fail) {
    on_each_vendor(check_failures_in_compiles);
}
