// Runs a trial in reference mode and on the device. There every buffer has guards, each result
// starts with wrong values in it, and the inputs must come back as they were.

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "conform/conform.h"
#include "conform/recipes.h"
#include "conform/tolerance.h"

enum { ARENA_GUARD_BYTES = 512, ARENA_POISON = 0xff };

// A parameter or a result.
typedef struct Operand {
    const tenon_port *port;
    char *values; // as given, or as the reference computed them
    char *poison, *found;
    Tolerance tolerance;
    const char *mark; // its comment in the text
} Operand;

typedef struct Trial {
    tenon_options options;
    tenon_program *program;
    int input_count, count; // the results follow the inputs
    Operand *operands;
    tenon_buffer **buffers; // and then the arena
    bool *donate;
    tenon_error error;
} Trial;

// ---- Reading -----------------------------------------------------------------------------------

static const char *skip_signature(const char *text) {
    return strncmp(text, "\xef\xbb\xbf", 3) == 0 ? text + 3 : text;
}

bool is_trial(const char *text, size_t size) {
    return size > 3 + strlen(TRIAL_MARK) &&
           strncmp(skip_signature(text), TRIAL_MARK, strlen(TRIAL_MARK)) == 0;
}

static const char *after(const char *text, const char *mark) {
    const char *at = strstr(text, mark);
    return at ? at + strlen(mark) : NULL;
}

static tenon_status read_inputs(Trial *trial, const char *text) {
    const char *seed = after(text, ", seed ");
    for (int i = 0; i < trial->input_count; i++) {
        Operand *input = &trial->operands[i];
        char recipe[16] = "";
        if (!seed || !(text = after(text, INPUT_MARK)) || sscanf(text, "%15[a-z]", recipe) != 1 ||
            !follow_recipe(recipe, input->port->shape, strtoll(seed, NULL, 10), i,
                           trial->options.exact, input->values))
            return object(&trial->error, "expected a seed, and a recipe for parameter %d", i);
        input->mark = text;
    }
    return TENON_OK;
}

static tenon_status read_tolerances(Trial *trial, const char *text) {
    static const char relative[] = " places" OF_THE_LARGEST;
    for (int i = trial->input_count; i < trial->count; i++) {
        if (!(text = after(text, RESULT_MARK)))
            return object(&trial->error, "expected a tolerance for result %d",
                          i - trial->input_count);
        trial->operands[i].mark = text;
        char *end;
        double places = strtod(text, &end);
        trial->operands[i].tolerance = (Tolerance){
            places, strncmp(end, relative, strlen(relative)) == 0, !trial->options.exact};
    }
    return TENON_OK;
}

static tenon_status read_trial(Trial *trial, const Case *test) {
    long format = strtol(after(test->text, TRIAL_MARK), NULL, 10);
    if (format != TRIAL_FORMAT)
        return object(&trial->error, "it is of format %ld, and this Tenon reads format %d", format,
                      TRIAL_FORMAT);
    TRY(tenon_program_read(test->text, strlen(test->text), test->name, &trial->program,
                           &trial->error));
    int inputs = trial->input_count = tenon_program_parameter_count(trial->program);
    trial->count = inputs + tenon_program_result_count(trial->program);
    trial->operands = allocate(trial->count, sizeof(Operand));
    trial->buffers = allocate(trial->count + 1, sizeof(tenon_buffer *));
    trial->donate = allocate(inputs, sizeof(bool));
    for (int i = 0; i < trial->count; i++) {
        const tenon_port *port = i < inputs ? tenon_program_parameter(trial->program, i)
                                            : tenon_program_result(trial->program, i - inputs);
        size_t bytes = tenon_shape_bytes(port->shape);
        trial->operands[i] =
            (Operand){port, allocate(bytes, 1), allocate(bytes, 1), allocate(bytes, 1)};
    }
    TRY(read_inputs(trial, test->text));
    return read_tolerances(trial, test->text);
}

// ---- Running -----------------------------------------------------------------------------------

static void release_buffers(Trial *trial) {
    for (int i = 0; trial->buffers && i <= trial->count; i++) {
        tenon_buffer_release(trial->buffers[i]);
        trial->buffers[i] = NULL;
    }
}

static tenon_status create_arena(Trial *trial, tenon_device *device, size_t needed) {
    int64_t bytes = (int64_t)needed + ARENA_GUARD_BYTES;
    char *poison = memset(allocate(bytes, 1), ARENA_POISON, bytes);
    tenon_status status = tenon_buffer_create(device, (tenon_shape){TENON_U8, 1, &bytes}, poison,
                                              &trial->buffers[trial->count], &trial->error);
    free(poison);
    return status;
}

static tenon_status run(Trial *trial, tenon_device *device, tenon_executable *executable,
                        bool donates) {
    release_buffers(trial);
    for (int i = 0; i < trial->count; i++) {
        const Operand *operand = &trial->operands[i];
        const tenon_port *port = operand->port;
        bool is_input = i < trial->input_count;
        if (is_input)
            trial->donate[i] = port->donation == TENON_MUST_ALIAS || (donates && port->alias >= 0);
        if (is_input || port->alias < 0 || !trial->donate[port->alias])
            TRY(tenon_buffer_create_guarded(device, port->shape,
                                            is_input ? operand->values : operand->poison,
                                            &trial->buffers[i], &trial->error));
    }
    TRY(create_arena(trial, device, tenon_executable_plan(executable)->arena_bytes));
    tenon_call call = {sizeof call,
                       trial->input_count,
                       trial->buffers,
                       trial->count - trial->input_count,
                       trial->buffers + trial->input_count,
                       trial->donate,
                       trial->buffers[trial->count]};
    TRY(tenon_run(executable, &call, &trial->error));
    for (int i = 0; i < trial->count; i++)
        if (i >= trial->input_count || !trial->donate[i])
            TRY(tenon_buffer_read(trial->buffers[i], trial->operands[i].found,
                                  tenon_shape_bytes(trial->operands[i].port->shape),
                                  &trial->error));
    return TENON_OK;
}

// The poison is what is wanted, with every bit changed.
static void keep_as_wanted(Operand *result) {
    tenon_shape shape = result->port->shape;
    int bits = tenon_type_describe(shape.type)->bits;
    for (size_t at = 0; at < tenon_shape_bytes(shape); at++) {
        result->values[at] = result->found[at];
        result->poison[at] = (char)(result->found[at] ^ (bits < 8 ? (1 << bits) - 1 : 0xff));
    }
    if (result->tolerance.scale > 0)
        result->tolerance.scale = largest_magnitude(shape, result->values) + 0x1p-100;
}

static tenon_status run_reference(Trial *trial, tenon_runtime *runtime) {
    tenon_options options = trial->options;
    options.reference = options.exact = true;
    options.no_fallback = false;
    tenon_device *device;
    tenon_executable *executable;
    TRY(tenon_device_open_reference(runtime, &device, &trial->error));
    TRY(tenon_compile(device, trial->program, &options, &executable, &trial->error));
    tenon_status status = run(trial, device, executable, false);
    tenon_executable_release(executable);
    for (int i = trial->input_count; i < trial->count; i++)
        keep_as_wanted(&trial->operands[i]);
    return status;
}

// ---- Checking ----------------------------------------------------------------------------------

static tenon_label label_at(const Operand *operand, const char *elements, int64_t position) {
    tenon_type type = operand->port->shape.type;
    return tenon_element_label(type, elements + position * tenon_type_describe(type)->bytes);
}

static tenon_status check_input(Trial *trial, int number) {
    const Operand *input = &trial->operands[number];
    tenon_shape shape = input->port->shape;
    for (size_t at = 0; at < tenon_shape_bytes(shape); at++)
        if (input->found[at] != input->values[at])
            return object(&trial->error, "input %d, %s, was changed at element %zu", number,
                          tenon_shape_label(shape).text,
                          at / tenon_type_describe(shape.type)->bytes);
    return TENON_OK;
}

// The inputs of the same dimensions that come just before a result are taken to be its operands.
static void add_operands(Trial *trial, const Operand *result, int64_t position) {
    int end = trial->input_count;
    while (end > 0 && trial->operands[end - 1].mark > result->mark)
        end--;
    int start = end > 0 ? end - 1 : 0;
    while (start > 0 &&
           strstr(trial->operands[start - 1].mark, RESULT_MARK) > trial->operands[start].mark)
        start--;
    tenon_shape shape = result->port->shape;
    for (int i = start, shown = 0; i < end; i++) {
        const Operand *input = &trial->operands[i];
        tenon_shape other = input->port->shape;
        if (other.rank == shape.rank &&
            tenon_shape_elements(other) == tenon_shape_elements(shape) && shape.rank > 0 &&
            other.dims[0] == shape.dims[0])
            object(&trial->error, "%s%s input %d has %s", trial->error.message,
                   shown++ ? "," : "; there", i, label_at(input, input->values, position).text);
    }
}

static tenon_status check_result(Trial *trial, int number) {
    const Operand *result = &trial->operands[trial->input_count + number];
    tenon_shape shape = result->port->shape;
    Difference difference = compare_arrays(shape, result->found, result->values, result->tolerance);
    if (difference.count == 0)
        return TENON_OK;
    size_t size = tenon_type_describe(shape.type)->bytes;
    size_t at = (size_t)difference.worst * size;
    object(&trial->error, "result %d, %s, is wrong in %" PRId64 " of %" PRId64 ": element %" PRId64,
           number, tenon_shape_label(shape).text, difference.count, tenon_shape_elements(shape),
           difference.worst);
    // One byte could be the poison by chance.
    if (size > 1 && memcmp(result->found + at, result->poison + at, size) == 0)
        return object(&trial->error, "%s was not written", trial->error.message);
    object(&trial->error, "%s is %s, not %s", trial->error.message,
           label_at(result, result->found, difference.worst).text,
           label_at(result, result->values, difference.worst).text);
    if (difference.places < 1e6)
        object(&trial->error, "%s (%.3g places off, with %g allowed)", trial->error.message,
               difference.places, result->tolerance.places);
    add_operands(trial, result, difference.worst);
    return trial->error.status;
}

static tenon_status check_guards(Trial *trial, int index) {
    tenon_error error;
    if (tenon_buffer_check_guards(trial->buffers[index], &error) == TENON_OK)
        return TENON_OK;
    bool is_input = index < trial->input_count;
    return object(&trial->error, "at %s %d: %s", is_input ? "input" : "result",
                  is_input ? index : index - trial->input_count, error.message);
}

static tenon_status check_arena(Trial *trial) {
    tenon_buffer *arena = trial->buffers[trial->count];
    size_t size = tenon_shape_bytes(tenon_buffer_shape(arena));
    unsigned char *bytes = allocate(size, 1);
    tenon_status status = tenon_buffer_read(arena, bytes, size, &trial->error);
    for (int i = 0; status == TENON_OK && i < ARENA_GUARD_BYTES; i++)
        if (bytes[size - ARENA_GUARD_BYTES + i] != ARENA_POISON)
            status = object(&trial->error, "byte %d after the arena was overwritten", i + 1);
    free(bytes);
    return status;
}

static tenon_status check(Trial *trial) {
    TRY(check_arena(trial));
    for (int i = 0; i < trial->count; i++) {
        if (i < trial->input_count && trial->donate[i])
            continue;
        TRY(check_guards(trial, i));
        if (i < trial->input_count)
            TRY(check_input(trial, i));
    }
    for (int i = trial->input_count; i < trial->count; i++)
        TRY(check_result(trial, i - trial->input_count));
    return TENON_OK;
}

static tenon_status compare(Trial *trial, const Bench *bench, tenon_executable *executable) {
    if (run_reference(trial, bench->runtime) != TENON_OK)
        return object(&trial->error, "in reference mode: %s", trial->error.message);
    TRY(run(trial, bench->device, executable, false));
    TRY(check(trial));
    bool may_donate = false;
    for (int i = 0; i < trial->input_count; i++)
        may_donate |= trial->operands[i].port->donation == TENON_MAY_ALIAS;
    if (may_donate &&
        (run(trial, bench->device, executable, true) != TENON_OK || check(trial) != TENON_OK))
        return object(&trial->error, "with donation: %s", trial->error.message);
    return TENON_OK;
}

Outcome run_trial(const Bench *bench, const Case *test) {
    Trial trial = {bench->arguments->options};
    trial.options.no_folding = true;
    tenon_executable *executable = NULL;
    tenon_status status = read_trial(&trial, test);
    if (status == TENON_OK)
        status =
            tenon_compile(bench->device, trial.program, &trial.options, &executable, &trial.error);
    else
        status = TENON_INVALID;
    if (status == TENON_OK && !bench->arguments->target)
        status = compare(&trial, bench, executable);
    Outcome outcome = outcome_of(bench, status, &trial.error, executable);

    release_buffers(&trial);
    for (int i = 0; i < trial.count; i++) {
        free(trial.operands[i].values);
        free(trial.operands[i].poison);
        free(trial.operands[i].found);
    }
    free(trial.operands);
    free(trial.buffers);
    free(trial.donate);
    tenon_executable_release(executable);
    tenon_program_release(trial.program);
    return outcome;
}
