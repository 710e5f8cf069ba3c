// What the SDK promises to plugins, where the project's own do not depend on it.

#include <criterion/criterion.h>
#include <sys/param.h> // its MIN and MAX must not clash with the SDK's

#include "sdk/host_memory.h"
#include "sdk/tuner.h"

// ---- Heaps -------------------------------------------------------------------------------------

static void allocate_too_much(void *heap) {
    heap_allocate(heap, SIZE_MAX, 2);
}

static void fail_twice(void *heap) {
    tenon_error error;
    cr_expect_eq(heap_guard(heap, allocate_too_much, heap, &error), TENON_OUT_OF_MEMORY);
    allocate_too_much(heap);
    cr_expect_fail("the second failure has returned");
}

Test(sdk, a_heap_has_its_outer_guard_again_after_an_inner_one) {
    Heap heap = {0};
    tenon_error error;
    cr_expect_eq(heap_guard(&heap, fail_twice, &heap, &error), TENON_OUT_OF_MEMORY);
    cr_expect_null(heap.guard);
    heap_release(&heap);
}

// ---- The tuner ---------------------------------------------------------------------------------

enum { ELEMENTS = 100000, PARTS = 2 * ELEMENTS, SPOILT_ELEMENT = 70000 };

// Doubles an array of c128. A candidate's state is what it then adds to one imaginary part.
static tenon_status run_doubling(const Rig *rig, const Candidate *candidate,
                                 const tenon_address *addresses, tenon_error *error) {
    const double *in = (const double *)host_pointer(addresses[0]);
    double *out = (double *)host_pointer(addresses[1]);
    for (int i = 0; i < PARTS; i++)
        out[i] = 2 * in[i];
    out[2 * SPOILT_ELEMENT + 1] += *(const double *)candidate->state;
    return TENON_OK;
}

static tenon_status tune_doubling(const Candidate *candidates, const Candidate *reference,
                                  Verdict *verdict, tenon_error *error) {
    const tenon_host host = {sizeof host, 1, tenon_element_get, tenon_element_set};
    const tenon_plugin plugin = {.upload = host_upload, .download = host_download};
    const Rig rig = {.host = &host,
                     .plugin = &plugin,
                     .alignment = TENON_ARENA_ALIGNMENT,
                     .allocate = host_allocate,
                     .release = host_release};
    const TunedBuffer buffers[] = {{"the operand", PARTS * sizeof(double), TENON_C128},
                                   {"the result", PARTS * sizeof(double), TENON_C128}};
    const Contest contest = {.operation = "doubling",
                             .versions = "",
                             .buffer_count = COUNT_OF(buffers),
                             .buffers = buffers,
                             .result = 1,
                             .candidate_count = 2,
                             .candidates = candidates,
                             .reference = reference,
                             .run = run_doubling};
    const tenon_options options = {sizeof options, .autotune_level = CHECKED_LEVEL,
                                   .redzone_bytes = 4096, .no_cache = true};
    Tuner tuner = {.lock = PTHREAD_MUTEX_INITIALIZER, .device = "the host"};
    Warnings warnings = {0};
    tenon_status status = tune(&tuner, &rig, &contest, &options, verdict, &warnings, error);
    warnings_release(&warnings);
    tuner_destroy(&tuner);
    return status;
}

static const Candidate wrong_and_rounded[] = {{"wrong", .state = &(double){0.5}},
                                              {"rounded", .state = &(double){1e-14}}};

Test(sdk, complex_results_are_judged_by_their_parts) {
    const Candidate reference = {"exact", .state = &(double){0}};
    Verdict verdict;
    tenon_error error;
    cr_assert_eq(tune_doubling(wrong_and_rounded, &reference, &verdict, &error), TENON_OK);
    cr_expect_eq(verdict.winner, 1);
    const tenon_trial *wrong = verdict.report.trials[0];
    cr_assert_eq(wrong->fate, TENON_FATE_WRONG);
    cr_expect(strstr(wrong->detail, "element 70000 of the result"), "found: %s", wrong->detail);
}

Test(sdk, checking_with_no_reference_is_an_error) {
    Verdict verdict;
    tenon_error error;
    cr_assert_eq(tune_doubling(wrong_and_rounded, NULL, &verdict, &error), TENON_INVALID);
    cr_expect_str_eq(error.message, "the contest for doubling has no reference");
}

Test(sdk, a_name_too_long_to_remember_is_an_error) {
    char name[300] = "";
    const Candidate candidates[] = {{"plain"}, {memset(name, 'x', sizeof name - 1)}};
    Verdict verdict;
    tenon_error error;
    cr_assert_eq(tune_doubling(candidates, candidates, &verdict, &error), TENON_INVALID);
    cr_expect(strstr(error.message, "names of at most 240 bytes"), "found: %s", error.message);
}
