// The tenon command. It uses the library through tenon.h alone.
//
// Unlike the library it may exit: a failure is reported once, where it is found, and ends the run.

#ifndef TENON_CLI_CLI_H
#define TENON_CLI_CLI_H

#include <jansson.h>

#include "tenon/tenon.h"

enum { EXIT_FAILED = 1, EXIT_BAD_INPUT = 2 };

typedef struct Arguments {
    const char *program;
    const char **inputs;
    int input_count;
    const char *device, *target, *output, *dump, *html, *dims, *trace;
    bool json, has_seed, cast, profiles;
    int64_t seed, runs;
    bool merges;
    const char *only, *expected_failures, *failures, *junit;
    int64_t sample, jobs, timeout;
    const char *expect, *against, *record, *reproducer;
    double rtol, atol; // below 0 for the defaults
    int64_t record_limit;
    tenon_options options;
} Arguments;

// Which options a subcommand takes, beside --help and --json.
enum {
    TAKES_PROGRAM = 1,
    TAKES_DEVICE = 2,
    TAKES_COMPILING = 4,
    TAKES_INPUTS = 8,
    TAKES_OUTPUT = 16,
    TAKES_RUNS = 32,
    TAKES_TARGET = 64,
    TAKES_HTML = 128,
    TAKES_CASES = 256,
    TAKES_TIMEOUT = 512,
    TAKES_EXPECTED = 1 << 12,
    TAKES_OTHER_SIDE = 1 << 13,
    TAKES_PROJECT = 1 << 14,
};

typedef struct Command {
    const char *name, *summary;
    unsigned takes;
    void (*run)(const Arguments *arguments);
} Command;

// arguments.c; `words` starts with the subcommand's name.
Arguments parse_arguments(const Command *command, int count, char **words);

// The subcommands.
void command_devices(const Arguments *arguments);
void command_new_backend(const Arguments *arguments);
void command_info(const Arguments *arguments);
void command_run(const Arguments *arguments);
void command_bench(const Arguments *arguments);
void command_plan(const Arguments *arguments);
void command_compile(const Arguments *arguments);
void command_conform(const Arguments *arguments);
void command_diff(const Arguments *arguments);

// report.c
_Noreturn void fail(int exit_status, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Exits unless the status is TENON_OK.
void require(tenon_status status, const tenon_error *error);
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));
void *reallocate(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
// The caller frees it.
char *format_text(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));
// Text from a program or a plugin, with what a terminal would act on replaced. It lasts for the
// next few calls.
const char *printable(const char *text);
// JSON's null for NULL. Bytes that are not UTF-8 are replaced.
json_t *json_text(const char *text);
json_t *json_shape(tenon_shape shape);
void print_json(json_t *value);

// page.c
void write_plan_page(const char *path, const char *program, const char *device,
                     const tenon_plan *plan);

// tunings.c
json_t *json_tunings(const tenon_plan *plan);
void print_tunings(const tenon_plan *plan);

// files.c
typedef struct Bytes {
    char *data;
    size_t size;
} Bytes;

Bytes read_whole_file(const char *path);
// Exits if write_whole_file could not even begin.
void check_writable(const char *path);
// All or nothing: on failure, a file that was there is as it was.
void write_whole_file(const char *path, const Bytes *pieces, int count);

// compile.c
typedef struct Compiled {
    tenon_runtime *runtime;
    tenon_device *device;
    tenon_program *program;
    tenon_executable *executable;
    double compile_ms;
} Compiled;

double milliseconds(void);
tenon_program *load_program(const char *path);
tenon_device *open_device(tenon_runtime *runtime, const Arguments *arguments);
struct Arrays;
// Unless `out_inputs` is NULL, it gathers the inputs too, whose shapes a symbolic program takes.
Compiled compile_program(const Arguments *arguments, struct Arrays *out_inputs);
void release_compiled(Compiled *compiled);
void warn_of_fallbacks(const Compiled *compiled);

#endif
