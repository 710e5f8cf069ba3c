// Runs a random program in every setting, against reference mode.

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "random/generator.h"
#include "support/harness.h"

typedef struct Job {
    Arena arena;
    const Setting *settings;
    uint64_t seed;
    bool single;
    tenon_error failure;
    const char *report;
} Job;

static Data random_inputs(const tenon_program *program, Random *random) {
    Data inputs = data_for(program, false);
    for (int i = 0; i < inputs.count; i++) {
        Shape shape = tenon_program_parameter(program, i)->shape;
        bool is_wild = type_is_integer(shape.type) && one_in(random, 3);
        tenon_type part = tenon_type_of_part(shape.type);
        for (size_t at = 0; at < tenon_shape_bytes(shape); at += type_bytes(part)) {
            char *element = inputs.arrays[i] + at;
            if (is_wild)
                element_set_bits(part, element, random_bits(random));
            else
                tenon_element_set(part, element,
                                  (double)(shape.type == TENON_PRED
                                               ? between(random, 0, 1)
                                               : between(random, -4, FLOAT_LIMIT)));
        }
    }
    return inputs;
}

// A wrong term would be off by at least 1.
static bool is_near(tenon_type type, const char *found, const char *wanted, bool may_round) {
    double x = tenon_element_get(type, found);
    double y = tenon_element_get(type, wanted);
    return x == y || (isnan(x) && isnan(y)) ||
           (may_round && fabs(x - y) <= 0.25 + (type_bytes(type) == 2 ? fabs(y) / 100 : 0));
}

static tenon_status compare(const tenon_program *program, Data found, Data wanted, bool may_round,
                            tenon_error *error) {
    if (found.digest != wanted.digest)
        return error_set(error, TENON_INTERNAL, "its transfers differ");
    for (int i = 0; i < wanted.count; i++) {
        Shape shape = tenon_program_result(program, i)->shape;
        tenon_type part = tenon_type_of_part(shape.type);
        for (size_t at = 0; at < tenon_shape_bytes(shape); at += type_bytes(part)) {
            const char *a = found.arrays[i] + at;
            const char *b = wanted.arrays[i] + at;
            bool same = type_is_float(part) ? is_near(part, a, b, may_round)
                                            : memcmp(a, b, type_bytes(part)) == 0;
            if (!same)
                return error_set(error, TENON_INTERNAL, "element %zu of result %d is %s, not %s",
                                 at / type_bytes(shape.type), i, tenon_element_label(part, a).text,
                                 tenon_element_label(part, b).text);
        }
    }
    return TENON_OK;
}

static void require_same_text(void *original, const char *title, const char *text) {
    if (strcmp(*(const char **)original, text) != 0)
        *(const char **)original = NULL;
}

static tenon_status check_settings(const Setting *settings, tenon_program *program,
                                   const char *text, Random *random, tenon_error *error) {
    Data inputs = random_inputs(program, random);
    Data wanted;
    tenon_status status = run_program(program, &reference_setting, inputs, 0, &wanted, error);
    for (; status == TENON_OK && settings->device; settings++) {
        Setting setting = *settings;
        // This keeps out a GPU's library, which might round.
        setting.exact |= setting.is_gpu && strstr(text, "convolution(") && !setting.may_round;
        // A body that just returns its second parameter is a scatter's that overwrites. Which of
        // several updates wins is open, but for this.
        setting.deterministic |= setting.is_gpu && strstr(text, "parameter(1)\n}");
        Data found;
        status = run_program(program, &setting, inputs, random_bits(random), &found, error);
        if (status == TENON_OK)
            status = compare(program, found, wanted, setting.may_round, error);
        if (status != TENON_OK)
            error_add_context(error, status, "%s", setting_name(&setting));
        data_release(&found);
    }
    data_release(&inputs);
    data_release(&wanted);
    return status;
}

tenon_status check_text(const Setting *settings, const char *text, uint64_t seed,
                        tenon_error *error) {
    tenon_program *program;
    TRY(tenon_program_read(text, strlen(text), "random", &program, error));
    tenon_status status = check_settings(settings, program, text, &(Random){~seed}, error);
    tenon_program_release(program);
    return status;
}

static tenon_status check_printing(const char *text, tenon_error *error) {
    tenon_program *program;
    TRY(tenon_program_read(text, strlen(text), "random", &program, error));
    tenon_status status = tenon_program_print(program, require_same_text, &text, error);
    if (status == TENON_OK && !text)
        status = error_set(error, TENON_INTERNAL, "it does not print as it was read");
    tenon_program_release(program);
    return status;
}

static bool still_fails(const char *text, void *state) {
    Job *job = state;
    tenon_error error;
    if (check_text(job->settings, text, job->seed, &error) == TENON_OK)
        return false;
    job->failure = error;
    return true;
}

static void check_job(void *state) {
    Job *job = state;
    const char *text = random_program(&job->arena, job->seed, job->single);
    if (check_printing(text, &job->failure) == TENON_OK) {
        if (!still_fails(text, job))
            return;
        text = shrink_program(&job->arena, text, still_fails, job);
    }
    job->report = arena_format(&job->arena, "random-programs %s %" PRIu64 ": %s\n%s",
                               job->single ? "operations" : "programs", job->seed,
                               job->failure.message, text);
}

const char *check_random_program(const Setting *settings, uint64_t seed, bool single) {
    static Job job;
    static char report[sizeof(tenon_error) + 32];
    tenon_error error;
    arena_release(&job.arena);
    job = (Job){.settings = settings, .seed = seed, .single = single};
    if (arena_guard(&job.arena, check_job, &job, &error) == TENON_OK)
        return job.report;
    snprintf(report, sizeof report, "seed %" PRIu64 ": %s", seed, error.message);
    return report;
}
