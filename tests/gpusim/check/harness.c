// Runs cases, and stops at the first check that fails.

#include <stdio.h>
#include <stdlib.h>

#include "check/check.h"

void check_failed(const char *file, int line, const char *text, long long got) {
    fprintf(stderr, "%s:%d: FAILED: %s is %lld\n", file, line, text, got);
    exit(EXIT_FAILURE);
}

void check_equal(long long got, long long expected, const char *file, int line, const char *text) {
    if (got != expected)
        check_failed(file, line, text, got);
}

static long long claimed_violations;

long long take_violations(void) {
    long long fresh = gpusim_count("violations") - claimed_violations;
    claimed_violations += fresh;
    return fresh;
}

void set_knob(const char *name, const char *value) {
    OK(value ? setenv(name, value, 1) : unsetenv(name));
    OK(gpusim_configure());
}

void run_case(const char *name, void (*check)(void)) {
    fprintf(stderr, "-- %s\n", name);
    EQUAL(take_violations(), 0);
    OK(gpusim_configure());
    gpusim_reset_counts();
    claimed_violations = 0;
    long long objects = gpusim_count("live_objects");
    check();
    EQUAL(take_violations(), 0);
    EQUAL(gpusim_count("live_objects"), objects);
}
