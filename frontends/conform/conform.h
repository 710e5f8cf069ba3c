// tenon conform: runs cases on a device, and says what became of each.

#ifndef TENON_CONFORM_CONFORM_H
#define TENON_CONFORM_CONFORM_H

#include "cli/cli.h"

typedef enum Verdict {
    VERDICT_PASSED,
    VERDICT_FAILED,
    VERDICT_UNSUPPORTED, // by Tenon, or by a device that may not fall back
    VERDICT_FELL_BACK,   // right, but not by the device's own work
    VERDICT_COMPILED,    // for a target, so it did not run
    VERDICT_COUNT
} Verdict;

typedef struct Outcome {
    Verdict verdict;
    bool needs_exact; // to pass
    char message[sizeof(tenon_error)];
} Outcome;

// One part of a test file.
typedef struct Case {
    char *name; // the path, and the line if the file has several parts
    char *path;
    size_t start, end;
} Case;

typedef struct Cases {
    Case *at;
    int count;
} Cases;

// What a worker keeps from case to case.
typedef struct Bench {
    const Arguments *arguments;
    tenon_runtime *runtime;
    tenon_device *device;
} Bench;

// test_files.c
Cases find_test_files(const Arguments *arguments);
Outcome run_test_file(const Bench *bench, const Case *test);

// checks.c: the custom calls and callbacks that test files use.
typedef struct Checker {
    tenon_callbacks callbacks;
    Bytes *queue; // for infeeds
    int queued, taken;
    bool allows_near_miss, has_near_miss; // a difference that is only of rounding
} Checker;

void checker_start(Checker *checker, tenon_runtime *runtime, bool allows_near_miss);
void checker_end(Checker *checker);

// workers.c. Each case runs in a process that may crash or hang without harm to the others.
void run_cases(const Arguments *arguments, Cases cases, Outcome *outcomes);

#endif
