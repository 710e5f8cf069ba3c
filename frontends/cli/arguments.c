// The command line's options, and the help that lists them.

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"

typedef enum Key {
    OUTPUT,
    EXPECT,
    RTOL,
    ATOL,
    AGAINST,
    RECORD,
    RECORD_LIMIT,
    REPRODUCER,
    RANDOM,
    CAST,
    DIMS,
    RUNS,
    PROFILE,
    TRACE,
    HTML,
    ONLY,
    SAMPLE,
    SEED,
    JOBS,
    TIMEOUT,
    EXPECTED_FAILURES,
    FAILURES,
    JUNIT,
    MERGE,
    DEVICE,
    TARGET,
    THREADS,
    EXACT,
    NARROW_F64,
    REFERENCE,
    NO_FALLBACK,
    MEMORY_LIMIT,
    STRICT_DONATION,
    AUTOTUNE,
    REDZONE,
    DETERMINISTIC,
    CACHE_FOLDER,
    NO_CACHE,
    DUMP,
    JSON,
    HELP,
    KEY_COUNT
} Key;

typedef struct Option {
    const char *name, *letter, *value;
    unsigned needs;
    const char *help;
} Option;

static const Option options[KEY_COUNT] = {
    [OUTPUT] = {"--output", "-o", "FILE", TAKES_OUTPUT,
                "save as .npz or .safetensors, or a lone result as .npy"},
    [EXPECT] = {"--expect", NULL, "FILE", TAKES_EXPECTED, "check the results against saved ones"},
    [RTOL] = {"--rtol", NULL, "X", TAKES_EXPECTED,
              "their relative tolerance (default: by type; 1e-4 for f32)"},
    [ATOL] = {"--atol", NULL, "X", TAKES_EXPECTED,
              "their absolute one (default: that much of the median magnitude)"},
    [AGAINST] = {"--against", NULL, "DEVICE|FILE", TAKES_OTHER_SIDE,
                 "another device, or its record (default: reference mode)"},
    [RECORD] = {"--record", NULL, "FILE", TAKES_OTHER_SIDE,
                "save what the device computes, to compare with elsewhere"},
    [RECORD_LIMIT] = {"--record-limit", NULL, "BYTES", TAKES_OTHER_SIDE,
                      "on the operations in that file (default: 4 GiB)"},
    [REPRODUCER] = {"--reproducer", NULL, "FOLDER", TAKES_OTHER_SIDE,
                    "for a mismatch's program and inputs (default: tenon-diff)"},
    [RANDOM] = {"--random", NULL, "SEED", TAKES_INPUTS, "make up the inputs that are not given"},
    [CAST] = {"--cast", NULL, NULL, TAKES_INPUTS, "convert inputs to their parameters' types"},
    [DIMS] = {"--dims", NULL, "SIZES", TAKES_PROGRAM,
              "for symbolic shapes: b=32,n=7, or 32,7 for each ?"},
    [RUNS] = {"--runs", NULL, "N", TAKES_RUNS,
              "how many whole runs (default: about 0.3 s of them)"},
    [PROFILE] = {"--profile", NULL, NULL, TAKES_RUNS,
                 "also give each step's time, and its share of the peak"},
    [TRACE] = {"--trace", NULL, "FILE", TAKES_RUNS, "write one run's steps there, for Perfetto"},
    [HTML] = {"--html", NULL, "FILE", TAKES_HTML, "also write the report as one page"},
    [ONLY] = {"--only", NULL, "TEXT", TAKES_CASES, "the cases that have this in their names"},
    [SAMPLE] = {"--sample", NULL, "N", TAKES_CASES, "so many of the cases, chosen at random"},
    [SEED] = {"--seed", NULL, "SEED", TAKES_CASES,
              "for that choice, and for the inputs (default: 0)"},
    [JOBS] = {"--jobs", "-j", "N", TAKES_CASES, "cases at once (default: 1)"},
    [TIMEOUT] = {"--timeout", NULL, "SECONDS", TAKES_TIMEOUT,
                 "for the run, or for each case (default: none, or 120)"},
    [EXPECTED_FAILURES] = {"--expect-failures", NULL, "FILE", TAKES_CASES,
                           "names or patterns of cases that fail, one on a line"},
    [FAILURES] = {"--failures", NULL, "FOLDER", TAKES_CASES,
                  "for a file of each failure (default: tenon-failures)"},
    [JUNIT] = {"--junit", NULL, "FILE", TAKES_CASES, "also write the report as JUnit's XML"},
    [MERGE] = {"--merge", NULL, NULL, TAKES_CASES,
               "run nothing: the paths are JSON reports, to be joined"},
    [DEVICE] = {"--device", NULL, "NAME[:INDEX]", TAKES_DEVICE,
                "one of those that `tenon devices` lists"},
    [TARGET] = {"--target", NULL, "ARCH", TAKES_TARGET,
                "a GPU that need not be there: sm_90, gfx90a"},
    [THREADS] = {"--threads", NULL, "N", TAKES_COMPILING,
                 "threads on the cpu (default: all that it may use)"},
    [EXACT] = {"--exact", NULL, NULL, TAKES_COMPILING,
               "no FMA, no excess precision, no flushed subnormals"},
    [NARROW_F64] = {"--narrow-f64", NULL, NULL, TAKES_COMPILING,
                    "compute in f32 what the program has in f64"},
    [REFERENCE] = {"--reference", NULL, NULL, TAKES_COMPILING,
                   "run the program as read, on the interpreter"},
    [NO_FALLBACK] = {"--no-fallback", NULL, NULL, TAKES_COMPILING,
                     "fail if the device declines an operation"},
    [MEMORY_LIMIT] = {"--memory-limit", NULL, "BYTES", TAKES_COMPILING,
                      "search and recompute, to fit the temporaries in this"},
    [STRICT_DONATION] = {"--strict-donation", NULL, NULL, TAKES_COMPILING,
                         "fail if a donation cannot be used"},
    [AUTOTUNE] = {"--autotune-level", NULL, "0..4", TAKES_COMPILING,
                  "for a device that tunes its kernels"},
    [REDZONE] = {"--redzone-bytes", NULL, "N", TAKES_COMPILING,
                 "guard bytes around each buffer while tuning"},
    [DETERMINISTIC] = {"--deterministic", NULL, NULL, TAKES_COMPILING,
                       "the same bits from every run and compile"},
    [CACHE_FOLDER] = {"--cache-folder", NULL, "FOLDER", TAKES_COMPILING,
                      "for kernels and tuning (default: ~/.cache/tenon)"},
    [NO_CACHE] = {"--no-cache", NULL, NULL, TAKES_COMPILING, "neither read nor write that folder"},
    [DUMP] = {"--dump", NULL, "FOLDER", TAKES_COMPILING,
              "write there each pass's result, kernels and the plan"},
    [JSON] = {"--json", NULL, NULL, 0, "print JSON"},
    [HELP] = {"--help", "-h", NULL, 0, "print this"},
};

static _Noreturn void print_help(const Command *command) {
    printf("Usage: tenon %s%s%s [OPTION...]\n\n%s\n", command->name,
           command->takes & TAKES_PROGRAM   ? " PROGRAM"
           : command->takes & TAKES_PROJECT ? " NAME DIR"
           : command->takes & TAKES_CASES   ? " [PATH...]"
                                            : "",
           command->takes & TAKES_INPUTS ? " [INPUT...]" : "", command->summary);
    if (command->takes & TAKES_PROGRAM)
        printf("PROGRAM is a jax.export file, StableHLO text or bytecode, or HLO text.\n");
    if (command->takes & TAKES_INPUTS)
        printf("An INPUT is a .npy, .npz or .safetensors file. Named arrays go to the parameters\n"
               "with those paths; others, and arr_0, arr_1, ..., fill the rest in order.\n"
               "NAME=FILE gives a file to the argument NAME alone.\n");
    printf("\n");
    for (const Option *option = options; option < options + KEY_COUNT; option++) {
        char left[64];
        snprintf(left, sizeof left, "%s%s%s %s", option->letter ? option->letter : "",
                 option->letter ? ", " : "", option->name, option->value ? option->value : "");
        if ((option->needs & command->takes) == option->needs)
            printf("  %-25s%s\n", left, option->help);
    }
    exit(0);
}

static int64_t parse_number(Key key, const char *text, int64_t least, int64_t most) {
    char *end;
    errno = 0;
    int64_t number = strtoll(text, &end, 10);
    if (end == text || *end || errno || number < least || number > most)
        fail(EXIT_BAD_INPUT,
             "expected %s to be a whole number from %" PRId64 " to %" PRId64 ", found '%s'",
             options[key].name, least, most, text);
    return number;
}

static double parse_tolerance(Key key, const char *text) {
    char *end;
    double number = strtod(text, &end);
    if (end == text || *end || !isfinite(number) || number < 0)
        fail(EXIT_BAD_INPUT, "expected %s to be a number, 0 or more, found '%s'", options[key].name,
             text);
    return number;
}

static void apply_comparing_option(Arguments *arguments, Key key, const char *value) {
    if (key == EXPECT)
        arguments->expect = value;
    else if (key == RTOL)
        arguments->rtol = parse_tolerance(key, value);
    else if (key == ATOL)
        arguments->atol = parse_tolerance(key, value);
    else if (key == AGAINST)
        arguments->against = value;
    else if (key == RECORD)
        arguments->record = value;
    else if (key == RECORD_LIMIT)
        arguments->record_limit = parse_number(key, value, 1, INT64_MAX);
    else if (key == REPRODUCER)
        arguments->reproducer = value;
}

static void apply_case_option(Arguments *arguments, Key key, const char *value) {
    arguments->merges |= key == MERGE;
    if (key == ONLY)
        arguments->only = value;
    else if (key == SAMPLE)
        arguments->sample = parse_number(key, value, 1, INT32_MAX);
    else if (key == JOBS)
        arguments->jobs = parse_number(key, value, 1, 256);
    else if (key == TIMEOUT)
        arguments->timeout = parse_number(key, value, 1, 1000000);
    else if (key == EXPECTED_FAILURES)
        arguments->expected_failures = value;
    else if (key == FAILURES)
        arguments->failures = value;
    else if (key == JUNIT)
        arguments->junit = value;
}

static void apply_option(Arguments *arguments, Key key, const char *value) {
    tenon_options *compiling = &arguments->options;
    apply_case_option(arguments, key, value);
    arguments->json |= key == JSON;
    arguments->has_seed |= key == RANDOM;
    arguments->cast |= key == CAST;
    compiling->exact |= key == EXACT;
    compiling->narrow_f64 |= key == NARROW_F64;
    compiling->reference |= key == REFERENCE;
    compiling->no_fallback |= key == NO_FALLBACK;
    compiling->deterministic |= key == DETERMINISTIC;
    compiling->no_cache |= key == NO_CACHE;
    compiling->strict_donation |= key == STRICT_DONATION;
    apply_comparing_option(arguments, key, value);
    if (key == OUTPUT)
        arguments->output = value;
    else if (key == DEVICE)
        arguments->device = value;
    else if (key == DIMS)
        arguments->dims = value;
    else if (key == HTML)
        arguments->html = value;
    else if (key == MEMORY_LIMIT)
        compiling->memory_limit = parse_number(key, value, 0, INT64_MAX);
    else if (key == TARGET)
        arguments->target = value;
    else if (key == CACHE_FOLDER)
        compiling->cache_folder = value;
    else if (key == DUMP)
        arguments->dump = value;
    else if (key == RANDOM || key == SEED)
        arguments->seed = parse_number(key, value, 0, INT64_MAX);
    else if (key == RUNS)
        arguments->runs = parse_number(key, value, 1, 100000000);
    else if (key == PROFILE)
        arguments->profiles = true;
    else if (key == TRACE)
        arguments->trace = value;
    else if (key == THREADS)
        compiling->threads = (int32_t)parse_number(key, value, 0, 1024);
    else if (key == AUTOTUNE)
        compiling->autotune_level = (int32_t)parse_number(key, value, 0, 4);
    else if (key == REDZONE)
        compiling->redzone_bytes = parse_number(key, value, 0, INT64_C(1) << 40);
}

static Key find_option(const Command *command, const char *word, size_t length) {
    for (Key key = 0; key < KEY_COUNT; key++) {
        const Option *option = &options[key];
        bool matches = (strncmp(word, option->name, length) == 0 && !option->name[length]) ||
                       (option->letter && strcmp(word, option->letter) == 0);
        if (matches && (option->needs & command->takes) == option->needs)
            return key;
    }
    fail(EXIT_BAD_INPUT, "`tenon %s` has no option %.*s; try `tenon %s --help`", command->name,
         (int)length, word, command->name);
}

// Returns how many words it took.
static int parse_option(const Command *command, Arguments *arguments, char **words) {
    size_t length = strcspn(words[0], "=");
    Key key = find_option(command, words[0], length);
    if (key == HELP)
        print_help(command);
    bool is_attached = words[0][length] == '=';
    const char *value = is_attached ? words[0] + length + 1 : options[key].value ? words[1] : "";
    if (options[key].value && (!value || !*value))
        fail(EXIT_BAD_INPUT, "expected %s after %s", options[key].value, options[key].name);
    if (!options[key].value && is_attached)
        fail(EXIT_BAD_INPUT, "%s takes no value", options[key].name);
    apply_option(arguments, key, value);
    return options[key].value && !is_attached ? 2 : 1;
}

static void add_operand(const Command *command, Arguments *arguments, const char *word) {
    if (command->takes & TAKES_PROGRAM && !arguments->program)
        arguments->program = word;
    else if (command->takes & (TAKES_INPUTS | TAKES_CASES | TAKES_PROJECT))
        arguments->inputs[arguments->input_count++] = word;
    else
        fail(EXIT_BAD_INPUT, "`tenon %s` has no use for '%s'", command->name, word);
}

Arguments parse_arguments(const Command *command, int count, char **words) {
    Arguments arguments = {.inputs = allocate(count, sizeof(char *)),
                           .jobs = 1,
                           .timeout = command->takes & TAKES_CASES ? 120 : 0,
                           .failures = "tenon-failures",
                           .rtol = -1,
                           .atol = -1};
    tenon_error error;
    require(tenon_options_initialize(&arguments.options, sizeof arguments.options, &error), &error);
    bool options_ended = false;
    for (int i = 1; i < count;) {
        if (options_ended || words[i][0] != '-' || !words[i][1]) {
            add_operand(command, &arguments, words[i++]);
        } else if (strcmp(words[i], "--") == 0) {
            options_ended = true;
            i++;
        } else {
            i += parse_option(command, &arguments, words + i);
        }
    }
    if (command->takes & TAKES_PROGRAM && !arguments.program)
        fail(EXIT_BAD_INPUT, "expected a program; try `tenon %s --help`", command->name);
    return arguments;
}
