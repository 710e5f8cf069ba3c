// random-programs operations|programs SEED         prints that seed's program
// random-programs operations|programs FIRST COUNT  checks that many, and lists those that fail

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "random/generator.h"

static Arena arena;
static uint64_t first;
static bool single;

static void print_program(void *state) {
    printf("%s", random_program(&arena, first, single));
}

int main(int count, char **words) {
    if (count < 3) {
        fprintf(stderr, "Usage: random-programs operations|programs SEED [COUNT]\n");
        return 2;
    }
    single = strcmp(words[1], "operations") == 0;
    first = strtoull(words[2], NULL, 10);
    if (count == 3)
        return arena_guard(&arena, print_program, NULL, NULL) != TENON_OK;
    uint64_t total = strtoull(words[3], NULL, 10);
    unsigned long failed = 0;
    for (uint64_t seed = first; seed < first + total; seed++) {
        const char *problem = check_random_program(all_settings(), seed, single);
        if (problem)
            printf("%s\n", problem);
        failed += problem != NULL;
        fflush(stdout);
    }
    printf("%lu passed, %lu failed\n", (unsigned long)total - failed, failed);
    return failed > 0;
}
