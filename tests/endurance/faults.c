// Fails each allocation in turn, and then each call to a plugin. Every failure must give an error
// or the right result, leak nothing, and leave a library that works.

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "allocator.h"
#include "scenario.h"

enum { SIZE = 72 };

// The dynamic loader keeps its last message until it has been asked for it twice.
static long count_live(void) {
    dlerror();
    dlerror();
    return live_allocations;
}

static void expect_recovery(const char *device, const char *what, long number, long live) {
    tenon_error error;
    expect(play_scenario(device, SIZE, &error) == TENON_OK, "after %s %ld on %s: %s", what, number,
           device, error.message);
    expect(count_live() == live, "%s %ld on %s leaks %ld blocks", what, number, device,
           count_live() - live);
}

// The C library sets up some things once, the first time that they are needed.
static long warm_up(const char *device) {
    tenon_error error;
    for (int i = 0; i < 2; i++)
        expect(play_scenario(device, SIZE, &error) == TENON_OK, "%s", error.message);
    return count_live();
}

static void fail_each_allocation(const char *device) {
    long live = warm_up(device);
    long errors = 0, number = 0;
    for (bool was_reached = true; was_reached; number++) {
        tenon_error error = {0};
        failing_allocation = allocation_count + number;
        tenon_status status = play_scenario(device, SIZE, &error);
        was_reached = allocation_count > failing_allocation;
        failing_allocation = -1;
        expect(status == TENON_OK ||
                   (status != TENON_INTERNAL && error.status == status && *error.message),
               "allocation %ld on %s gives status %d: %s", number, device, status, error.message);
        errors += status != TENON_OK;
        expect_recovery(device, "allocation", number, live);
    }
    printf("%s: %ld allocations failed in turn, of which %ld gave an error\n", device, number - 1,
           errors);
    expect(errors > 0, "the library does not use this program's allocator");
}

// putenv keeps the text itself, where setenv would allocate for each new value.
static void fail_each_call(void) {
    static char variable[64] = "FAILING_CALL=-1";
    putenv(variable);
    long live = warm_up("failing");
    long number = 0;
    for (;; number++) {
        tenon_error error;
        snprintf(variable, sizeof variable, "FAILING_CALL=%ld", number);
        if (play_scenario("failing", SIZE, &error) == TENON_OK)
            break;
        expect(strstr(error.message, "as planned"), "call %ld gives: %s", number, error.message);
        snprintf(variable, sizeof variable, "FAILING_CALL=-1");
        expect_recovery("failing", "call", number, live);
    }
    printf("%ld calls to a plugin failed in turn\n", number);
    expect(number > 20, "a failure went unreported");
}

int main(void) {
    fail_each_allocation("cpu");
    fail_each_allocation("interp");
    fail_each_call();
    return 0;
}
