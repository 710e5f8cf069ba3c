// tenon conform: runs the built-in suite or test files, or merges the reports of earlier runs.

#include <stdlib.h>

#include "conform/report.h"

static json_t *run_and_report(const Arguments *arguments) {
    Cases cases =
        arguments->input_count > 0 ? find_test_files(arguments) : make_suite(arguments->seed);
    Expected expected = read_expected(arguments->expected_failures, cases);
    choose_cases(arguments, &cases);
    Outcome *outcomes = allocate(cases.count, sizeof *outcomes);
    Identity device = run_cases(arguments, cases, outcomes);
    for (int i = 0; i < cases.count; i++)
        apply_expected(expected, &cases.at[i], &outcomes[i]);
    json_t *report = make_report(arguments, &device, cases, outcomes);
    release_expected(expected);
    release_cases(cases);
    free(outcomes);
    return report;
}

void command_conform(const Arguments *arguments) {
    if (arguments->merges && arguments->input_count == 0)
        fail(EXIT_BAD_INPUT,
             "expected the reports to merge, as `tenon conform --json` prints them");
    if (arguments->html)
        check_writable(arguments->html);
    if (arguments->junit)
        check_writable(arguments->junit);
    json_t *report = arguments->merges ? merge_reports(arguments->inputs, arguments->input_count)
                                       : run_and_report(arguments);
    if (arguments->html)
        write_matrix_page(arguments->html, report);
    if (arguments->junit)
        write_junit(arguments->junit, report);
    int failed = count_verdicts(report, -1, VERDICT_FAILED);
    size_t total = json_array_size(json_object_get(report, "cases"));
    if (arguments->json)
        print_json(json_incref(report));
    else
        print_report(report);
    json_decref(report);
    if (failed > 0)
        fail(EXIT_FAILED, "%d of %zu cases failed", failed, total);
}
