// tenon bench

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "call.h"

// Without --runs: one to warm up, and then as many as these allow.
enum { LEAST_RUNS = 5, MOST_RUNS = 200, ENOUGH_MILLISECONDS = 300 };

// The results are allocated within the timing, as any caller's would be.
static double time_one_run(const Compiled *compiled, Call *call, const Arrays *inputs) {
    fill_inputs(call, compiled, inputs);
    tenon_error error;
    double start = milliseconds();
    require(tenon_run(compiled->executable, &call->call, &error), &error);
    double elapsed = milliseconds() - start;
    reset_call(call);
    return elapsed;
}

static int by_time(const void *left, const void *right) {
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

void command_bench(const Arguments *arguments) {
    Arguments uncached = *arguments;
    uncached.options.no_cache = true; // or compile_ms would mean little
    Arrays inputs;
    Compiled compiled = compile_program(&uncached, &inputs);
    warn_of_fallbacks(&compiled);
    Call call = create_call(&compiled);
    int64_t most = arguments->runs ? arguments->runs : MOST_RUNS;
    double *times = allocate(most, sizeof *times);
    if (!arguments->runs)
        time_one_run(&compiled, &call, &inputs);
    int64_t runs = 0;
    for (double total = 0;
         runs < most && (arguments->runs || runs < LEAST_RUNS || total < ENOUGH_MILLISECONDS);
         runs++)
        total += times[runs] = time_one_run(&compiled, &call, &inputs);
    qsort(times, runs, sizeof *times, by_time);
    double median = (times[(runs - 1) / 2] + times[runs / 2]) / 2;

    const char *device = tenon_device_name(compiled.device);
    if (arguments->json)
        print_json(json_pack("{s:o, s:f, s:f, s:f, s:f, s:I}", "device", json_text(device),
                             "compile_ms", compiled.compile_ms, "run_ms", median, "min_run_ms",
                             times[0], "max_run_ms", times[runs - 1], "runs", (json_int_t)runs));
    else
        printf("device   %s (%s)\ncompile  %.3f ms\nrun      %.3f ms, the median of %" PRId64
               " from %.3f to %.3f\n",
               device, printable(tenon_device_description(compiled.device)), compiled.compile_ms,
               median, runs, times[0], times[runs - 1]);
    free(times);
    release_call(&call);
    release_arrays(&inputs);
    release_compiled(&compiled);
}
