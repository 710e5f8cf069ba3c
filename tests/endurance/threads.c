// test-threads DEVICE SIZE: many threads run one executable, while others compile and run their
// own. It is meant for ThreadSanitizer, under which the test framework does not work.

#include <pthread.h>
#include <stdlib.h>

#include "scenario.h"

enum { RUNNERS = 5, COMPILERS = 2, RUNS = 12, COMPILES = 2 };

static void *keep_running(void *state) {
    const Scenario *scenario = state;
    tenon_error error;
    for (int i = 0; i < RUNS; i++)
        expect(scenario_run(scenario, scenario->executable, i, &error) == TENON_OK, "%s",
               error.message);
    return NULL;
}

static void *keep_compiling(void *state) {
    const Scenario *scenario = state;
    tenon_error error;
    for (int i = 0; i < COMPILES; i++) {
        tenon_executable *own = NULL;
        expect(scenario_compile(scenario, &own, &error) == TENON_OK &&
                   scenario_run(scenario, own, i, &error) == TENON_OK,
               "%s", error.message);
        tenon_executable_release(own);
    }
    return NULL;
}

int main(int count, char **words) {
    if (count != 3)
        return 2;
    tenon_error error;
    Scenario scenario = {words[1], (int)strtol(words[2], NULL, 10)};
    expect(scenario_begin(&scenario, &error) == TENON_OK, "%s", error.message);
    pthread_t threads[RUNNERS + COMPILERS];
    for (int i = 0; i < RUNNERS + COMPILERS; i++)
        expect(pthread_create(&threads[i], NULL, i < RUNNERS ? keep_running : keep_compiling,
                              &scenario) == 0,
               "there is no thread to be had");
    for (int i = 0; i < RUNNERS + COMPILERS; i++)
        pthread_join(threads[i], NULL);
    scenario_end(&scenario);
    return 0;
}
