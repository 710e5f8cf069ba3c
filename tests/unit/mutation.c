// Random programs with their text damaged. Each must be refused with a message, or else compile and
// run as any other, on the cpu as in reference mode. The sanitizers watch for the rest.

#include <criterion/criterion.h>
#include <ctype.h>

#include "random/generator.h"
#include "support/harness.h"

typedef struct Mutant {
    Arena arena;
    uint64_t seed;
    char *text;
    size_t size;
} Mutant;

// Digits most of all, since the text then still parses and the verifier has to judge it.
static void make_mutant(void *state) {
    Mutant *mutant = state;
    Random random = {mutant->seed};
    const char *original = random_program(&mutant->arena, mutant->seed / 8, true);
    mutant->size = strlen(original);
    mutant->text = arena_string(&mutant->arena, original, mutant->size);
    int64_t at = between(&random, 0, (int64_t)mutant->size - 1);
    if (one_in(&random, 12)) {
        mutant->size = (size_t)at;
        return;
    }
    bool wants_digit = !one_in(&random, 4);
    while (wants_digit && !isdigit(mutant->text[at]))
        at = between(&random, 0, (int64_t)mutant->size - 1);
    mutant->text[at] =
        (char)(wants_digit ? between(&random, '0', '4') : ONE_OF(&random, "{}[](),=-_x \""));
}

static void run_on_zeros(tenon_program *program, uint64_t seed) {
    Data inputs = data_for(program, false);
    const Setting *settings[] = {&reference_setting, &(Setting){"cramped:0"}};
    for (int i = 0; i < COUNT_OF(settings); i++) {
        Data results;
        tenon_error error;
        tenon_status status = run_program(program, settings[i], inputs, 0, &results, &error);
        cr_assert_eq(status, TENON_OK, "mutant %lu: %s", (unsigned long)seed, error.message);
        data_release(&results);
    }
    data_release(&inputs);
}

Test(mutation, damaged_programs_are_refused_or_run) {
    int refused = 0;
    int ran = 0;
    for (uint64_t seed = 0; seed < 6000; seed++) {
        Mutant mutant = {.seed = seed};
        cr_assert_eq(arena_guard(&mutant.arena, make_mutant, &mutant, NULL), TENON_OK);
        tenon_program *program;
        tenon_error error;
        if (tenon_program_read(mutant.text, mutant.size, "m", &program, &error) == TENON_OK) {
            run_on_zeros(program, seed);
            ran++;
        } else {
            cr_assert(strncmp(error.message, "m:", 2) == 0 && isdigit(error.message[2]), "%s",
                      error.message);
            refused++;
        }
        tenon_program_release(program);
        arena_release(&mutant.arena);
    }
    cr_expect(refused > 1000 && ran > 500, "%d refused, %d ran", refused, ran);
}
