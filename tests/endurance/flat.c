// Memory stays flat over many runs, and over many loads and unloads of the plugin.

#include <malloc.h>
#include <stdio.h>

#include "allocator.h"
#include "scenario.h"

enum { RUNS = 100000, LOADS = 1000, SIZE = 8, SLACK_BYTES = 64 << 10 };

typedef struct Usage {
    long blocks, mappings;
    size_t bytes;
} Usage;

static Usage usage(void) {
    Usage now = {live_allocations, 0, mallinfo2().uordblks};
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int letter; maps && (letter = fgetc(maps)) != EOF;)
        now.mappings += letter == '\n';
    expect(maps && fclose(maps) == 0, "the process's mappings cannot be read");
    return now;
}

static void expect_flat(Usage before, const char *what) {
    Usage after = usage();
    expect(after.blocks == before.blocks && after.mappings <= before.mappings &&
               after.bytes < before.bytes + SLACK_BYTES,
           "%s took %ld blocks, %ld mappings and %ld bytes", what, after.blocks - before.blocks,
           after.mappings - before.mappings, (long)(after.bytes - before.bytes));
}

int main(void) {
    tenon_error error;
    Scenario scenario = {"cpu", SIZE};
    expect(scenario_begin(&scenario, &error) == TENON_OK, "%s", error.message);
    Usage before = {0};
    for (int i = 0; i <= RUNS; i++) {
        expect(scenario_run(&scenario, scenario.executable, i, &error) == TENON_OK, "%s",
               error.message);
        before = i == 0 ? usage() : before;
    }
    expect_flat(before, "the runs");
    scenario_end(&scenario);

    for (int i = -10; i < LOADS; i++) {
        before = i == 0 ? usage() : before;
        expect(play_scenario("cpu", SIZE, &error) == TENON_OK, "%s", error.message);
    }
    expect_flat(before, "the loads");
    return 0;
}
