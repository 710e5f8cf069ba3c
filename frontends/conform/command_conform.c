// tenon conform: choosing the cases, and the report.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "conform/conform.h"

static const struct {
    const char *field, *words;
} verdicts[VERDICT_COUNT] = {
    [VERDICT_PASSED] = {"passed", "passed"},
    [VERDICT_FAILED] = {"failed", "failed"},
    [VERDICT_UNSUPPORTED] = {"unsupported", "unsupported"},
    [VERDICT_FELL_BACK] = {"fell_back", "fell back"},
    [VERDICT_COMPILED] = {"compiled", "compiled but not run"},
};

static void release_case(Case test) {
    free(test.name);
    free(test.path);
}

// Each case is kept with the chance that leaves the right number, so they stay in order.
static void choose_cases(const Arguments *arguments, Cases *cases) {
    int matching = 0;
    for (int i = 0; i < cases->count; i++)
        matching += !arguments->only || strstr(cases->at[i].name, arguments->only);
    if (matching == 0)
        fail(EXIT_BAD_INPUT, "no case has '%s' in its name", arguments->only);
    unsigned short random[3] = {(unsigned short)arguments->seed,
                                (unsigned short)(arguments->seed >> 16),
                                (unsigned short)(arguments->seed >> 32)};
    int64_t wanted = arguments->sample ? arguments->sample : matching;
    int kept = 0;
    for (int i = 0; i < cases->count; i++) {
        bool matches = !arguments->only || strstr(cases->at[i].name, arguments->only);
        if (matches && erand48(random) * matching-- < (double)(wanted - kept))
            cases->at[kept++] = cases->at[i];
        else
            release_case(cases->at[i]);
    }
    cases->count = kept;
}

static void print_as_json(Cases cases, const Outcome *outcomes, const int *counts) {
    json_t *report = json_object();
    for (Verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        json_object_set_new(report, verdicts[verdict].field, json_integer(counts[verdict]));
    json_t *list = json_array();
    for (int i = 0; i < cases.count; i++)
        json_array_append_new(list, json_pack("{s:b, s:o, s:s, s:o}", "needs_exact",
                                              outcomes[i].needs_exact, "name",
                                              json_text(cases.at[i].name), "verdict",
                                              verdicts[outcomes[i].verdict].field, "message",
                                              json_text(outcomes[i].message)));
    json_object_set_new(report, "cases", list);
    print_json(report);
}

static void print_as_text(Cases cases, const Outcome *outcomes, const int *counts) {
    for (int i = 0; i < cases.count; i++)
        if (outcomes[i].message[0])
            printf("%s: %s\n    %s\n", verdicts[outcomes[i].verdict].words,
                   printable(cases.at[i].name), printable(outcomes[i].message));
    for (Verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        if (verdict != VERDICT_COMPILED || counts[verdict] > 0)
            printf("%s%d %s", verdict ? ", " : "", counts[verdict], verdicts[verdict].words);
    printf("\n");
    int exact = 0;
    for (int i = 0; i < cases.count; i++)
        exact += outcomes[i].needs_exact;
    if (exact > 0)
        printf("%d of the passes are in exact mode; without it they miss only by rounding\n",
               exact);
}

void command_conform(const Arguments *arguments) {
    if (arguments->input_count == 0)
        fail(EXIT_BAD_INPUT, "expected test files or folders; try `tenon conform --help`");
    Cases cases = find_test_files(arguments);
    choose_cases(arguments, &cases);
    Outcome *outcomes = allocate(cases.count, sizeof *outcomes);
    run_cases(arguments, cases, outcomes);
    int counts[VERDICT_COUNT] = {0};
    for (int i = 0; i < cases.count; i++)
        counts[outcomes[i].verdict]++;
    (arguments->json ? print_as_json : print_as_text)(cases, outcomes, counts);
    if (counts[VERDICT_FAILED] > 0)
        fail(EXIT_FAILED, "%d of %d cases failed", counts[VERDICT_FAILED], cases.count);
    for (int i = 0; i < cases.count; i++)
        release_case(cases.at[i]);
    free(cases.at);
    free(outcomes);
}
