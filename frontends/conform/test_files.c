// Runs a case of a test file: a program with no parameters that checks its own results.

#include <stdio.h>
#include <stdlib.h>

#include "cli/base/files.h"
#include "conform/checks.h"
#include "conform/conform.h"

// The earlier cases become blank, so that messages have the file's own line numbers.
static tenon_status read_case(const Case *test, tenon_program **out_program, tenon_error *error) {
    Bytes bytes = read_whole_file(test->path);
    size_t end = test->end < bytes.size ? test->end : bytes.size;
    for (size_t at = 0; at < test->start && at < end; at++)
        bytes.data[at] = bytes.data[at] == '\n' ? '\n' : ' ';
    tenon_status status = tenon_program_read(bytes.data, end, test->path, out_program, error);
    free(bytes.data);
    if (status != TENON_OK || tenon_program_parameter_count(*out_program) == 0)
        return status;
    snprintf(error->message, sizeof error->message, "it has parameters, and no values for them");
    return TENON_UNSUPPORTED;
}

static tenon_status run_once(const tenon_program *program, tenon_executable *executable,
                             const Checker *checker, tenon_error *error) {
    int count = tenon_program_result_count(program);
    tenon_call call = {sizeof call, .result_count = count,
                       .results = allocate(count, sizeof(tenon_buffer *)),
                       .callbacks = &checker->callbacks};
    tenon_status status = tenon_run(executable, &call, error);
    for (int i = 0; i < count; i++)
        tenon_buffer_release(call.results[i]);
    free(call.results);
    return status;
}

static Outcome run_part(const Rig *rig, const Case *test, bool exact, bool *out_is_near) {
    tenon_options options = rig->arguments->options;
    options.no_folding = true;
    options.exact = exact;
    Checker checker;
    start_checker(&checker, rig->runtime, !exact);
    tenon_program *program = NULL;
    tenon_executable *executable = NULL;
    tenon_error error = {0};
    tenon_status status = read_case(test, &program, &error);
    bool is_read = status == TENON_OK;
    if (is_read)
        status = tenon_compile(rig->device, program, &options, &executable, &error);
    if (status == TENON_OK && !rig->arguments->target)
        status = run_once(program, executable, &checker, &error);
    Outcome outcome = outcome_of(rig, status, &error, executable);
    if (!is_read && outcome.verdict == VERDICT_DECLINED)
        outcome.verdict = VERDICT_UNSUPPORTED;
    tenon_executable_release(executable);
    tenon_program_release(program);
    *out_is_near = checker.has_near_miss;
    end_checker(&checker);
    return outcome;
}

// A file's tolerance is for a device that rounds every operation as it is written, which only exact
// mode promises. So a result that misses it by mere rounding must meet it in that mode.
Outcome run_test_file(const Rig *rig, const Case *test) {
    bool is_near;
    Outcome outcome = run_part(rig, test, rig->arguments->options.exact, &is_near);
    if (outcome.verdict == VERDICT_FAILED || !is_near)
        return outcome;
    outcome = run_part(rig, test, true, &is_near);
    outcome.needs_exact = outcome.verdict == VERDICT_PASSED;
    return outcome;
}
