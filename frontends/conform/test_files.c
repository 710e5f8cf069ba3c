// Test files: programs with no parameters that check their own results. "// -----" starts a new
// case.

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "conform/conform.h"

// ---- Finding them ------------------------------------------------------------------------------

static void add_part(Cases *cases, const char *path, size_t start, size_t end, int line) {
    char *name = line ? format_text("%s:%d", path, line) : format_text("%s", path);
    add_case(cases, (Case){name, .path = format_text("%s", path), start, end});
}

static bool has_only_comments(const char *at, const char *end) {
    for (bool in_comment = false; at < end; at++) {
        in_comment = *at != '\n' && (in_comment || (*at == '/' && at + 1 < end && at[1] == '/'));
        if (!in_comment && !isspace((unsigned char)*at))
            return false;
    }
    return true;
}

static void add_file(Cases *cases, const char *path) {
    static const char mark[] = "// -----";
    Bytes bytes = read_whole_file(path);
    const char *end = bytes.data + bytes.size;
    int before = cases->count;
    int line = 1;
    for (const char *start = bytes.data, *next; start < end; start = next) {
        next = memmem(start + 1, (size_t)(end - start - 1), mark, strlen(mark));
        next = next ? next : end;
        if (!has_only_comments(start, next))
            add_part(cases, path, (size_t)(start - bytes.data), (size_t)(next - bytes.data),
                     start == bytes.data && next == end ? 0 : line);
        for (const char *at = start; at < next; at++)
            line += *at == '\n';
    }
    if (cases->count == before)
        fail(EXIT_BAD_INPUT, "%s holds no program", path);
    if (is_trial(bytes.data, bytes.size))
        cases->at[before].text = format_text("%.*s", (int)bytes.size, bytes.data);
    free(bytes.data);
}

static bool is_program_name(const char *name) {
    static const char *const endings[] = {".mlir", ".mlirbc", ".bc", ".hlo", ".jaxexport"};
    const char *ending = strrchr(name, '.');
    for (size_t i = 0; ending && i < sizeof endings / sizeof *endings; i++)
        if (strcmp(ending, endings[i]) == 0)
            return true;
    return false;
}

static int by_name(const struct dirent **left, const struct dirent **right) {
    return strcmp((*left)->d_name, (*right)->d_name);
}

// Links to folders are not followed, since they can make a cycle.
static void add_folder(Cases *cases, const char *folder) {
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, by_name);
    if (count < 0)
        fail(EXIT_BAD_INPUT, "cannot read %s: %s", folder, strerror(errno));
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        char *path =
            format_text("%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", name);
        struct stat status;
        if (name[0] != '.' && lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
            add_folder(cases, path);
        else if (name[0] != '.' && is_program_name(name))
            add_file(cases, path);
        free(path);
        free(entries[i]);
    }
    free(entries);
}

Cases find_test_files(const Arguments *arguments) {
    Cases cases = {0};
    for (int i = 0; i < arguments->input_count; i++) {
        const char *path = arguments->inputs[i];
        struct stat status;
        int before = cases.count;
        if (stat(path, &status) != 0)
            fail(EXIT_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
        if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode))
            fail(EXIT_BAD_INPUT, "expected %s to be a file or a folder", path);
        (S_ISDIR(status.st_mode) ? add_folder : add_file)(&cases, path);
        if (cases.count == before)
            fail(EXIT_BAD_INPUT, "%s holds no .mlir, .mlirbc, .bc, .hlo or .jaxexport file", path);
    }
    return cases;
}

// ---- Running one -------------------------------------------------------------------------------

// The earlier cases become blank, so that messages have the file's own line numbers.
static tenon_status read_case(const Case *test, tenon_program **out_program, tenon_error *error) {
    Bytes bytes = read_whole_file(test->path);
    size_t end = test->end < bytes.size ? test->end : bytes.size;
    for (size_t at = 0; at < test->start && at < end; at++)
        bytes.data[at] = bytes.data[at] == '\n' ? '\n' : ' ';
    tenon_status status = tenon_program_read(bytes.data, end, test->path, out_program, error);
    free(bytes.data);
    if (status != TENON_OK || tenon_program_parameter_count(*out_program) == 0)
        return status;
    snprintf(error->message, sizeof error->message, "it has parameters, and no values for them");
    return TENON_UNSUPPORTED;
}

static tenon_status run_once(const tenon_program *program, tenon_executable *executable,
                             const Checker *checker, tenon_error *error) {
    int count = tenon_program_result_count(program);
    tenon_call call = {sizeof call, .result_count = count,
                       .results = allocate(count, sizeof(tenon_buffer *)),
                       .callbacks = &checker->callbacks};
    tenon_status status = tenon_run(executable, &call, error);
    for (int i = 0; i < count; i++)
        tenon_buffer_release(call.results[i]);
    free(call.results);
    return status;
}

static Outcome run_part(const Bench *bench, const Case *test, bool exact, bool *out_is_near) {
    tenon_options options = bench->arguments->options;
    options.no_folding = true;
    options.exact = exact;
    Checker checker;
    checker_start(&checker, bench->runtime, !exact);
    tenon_program *program = NULL;
    tenon_executable *executable = NULL;
    tenon_error error = {0};
    tenon_status status = read_case(test, &program, &error);
    bool is_read = status == TENON_OK;
    if (is_read)
        status = tenon_compile(bench->device, program, &options, &executable, &error);
    if (status == TENON_OK && !bench->arguments->target)
        status = run_once(program, executable, &checker, &error);
    Outcome outcome = outcome_of(bench, status, &error, executable);
    if (!is_read && outcome.verdict == VERDICT_DECLINED)
        outcome.verdict = VERDICT_UNSUPPORTED;
    tenon_executable_release(executable);
    tenon_program_release(program);
    *out_is_near = checker.has_near_miss;
    checker_end(&checker);
    return outcome;
}

// A file's tolerance is for a device that rounds every operation as it is written, which only exact
// mode promises. So a result that misses it by mere rounding must meet it in that mode.
Outcome run_test_file(const Bench *bench, const Case *test) {
    bool is_near;
    Outcome outcome = run_part(bench, test, bench->arguments->options.exact, &is_near);
    if (outcome.verdict == VERDICT_FAILED || !is_near)
        return outcome;
    outcome = run_part(bench, test, true, &is_near);
    outcome.needs_exact = outcome.verdict == VERDICT_PASSED;
    return outcome;
}
