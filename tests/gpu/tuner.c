// The tuner at each level, on a product and on the three kinds of convolution.

#include <stdio.h>
#include <string.h>

#include "gpu/checks.h"
#include "random/generator.h"
#include "support/samples.h"

static void print_tuning(const tenon_tuning *tuning) {
    printf("  %s\n", tuning->operation);
    for (int i = 0; i < tuning->trial_count; i++) {
        const tenon_trial *trial = tuning->trials[i];
        printf("    %c %8.1f us  %s %s\n", trial->fate == TENON_FATE_CHOSEN ? '*' : ' ',
               trial->microseconds, trial->candidate, trial->detail ? trial->detail : "");
    }
}

static const char *problem_with(const tenon_plan *plan, bool should_be_remembered) {
    if (plan->warning_count > 0)
        return plan->warnings[0];
    if (plan->tuning_count != 1)
        return "it was not tuned";
    const tenon_tuning *tuning = plan->tunings[0];
    if (tuning->is_remembered != should_be_remembered)
        return should_be_remembered ? "it was tuned again" : "an unchecked choice was trusted";
    int timed_from_library = 0;
    for (int i = 0; i < tuning->trial_count; i++)
        timed_from_library += tuning->trials[i]->microseconds > 0 &&
                              !strstr(tuning->trials[i]->candidate, "generated");
    return timed_from_library > 0 || should_be_remembered ? NULL
                                                          : "no library's algorithm was timed";
}

static int check_level(const char *text, Setting setting, int level, bool should_be_remembered) {
    setting.has_level = true;
    setting.level = level;
    setting.redzone_bytes = 0; // the default
    tenon_executable *executable = compile_text(text, &setting);
    const tenon_plan *plan = tenon_executable_plan(executable);
    const char *problem = problem_with(plan, should_be_remembered);
    if (level == 4 && !should_be_remembered && plan->tuning_count > 0)
        print_tuning(plan->tunings[0]);
    if (problem)
        printf("FAILED at level %d, %s: %s\n", level, problem, text);
    tenon_executable_release(executable);
    return problem != NULL;
}

int check_tuner(const Setting *setting) {
    Setting settings[2] = {*setting};
    settings[0].may_round = true;
    int failures = 0;
    for (int i = 0; i < PRODUCT_COUNT; i++) {
        const char *text = sample_products[i];
        failures += check_level(text, *setting, 1 + i % 3, false);
        failures += check_level(text, *setting, 4, false);
        failures += check_level(text, *setting, 4, true);
        tenon_error error;
        failures += count_failure(text, check_text(settings, text, i, &error), &error);
    }
    return failures;
}
