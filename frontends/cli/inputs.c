// Matches the arrays in the input files to the program's parameters.
//
// Arrays with names of their own go to the parameters of those names. The others fill the
// remaining parameters in order: file by file, and within an archive by the number in arr_N.

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "arrays.h"

// The N of arr_N, or -1.
static long number_of(const Array *array) {
    const char *digits = array->name && strncmp(array->name, "arr_", 4) == 0 ? array->name + 4 : "";
    return *digits && !digits[strspn(digits, "0123456789")] ? strtol(digits, NULL, 10) : -1;
}

static int by_number(const void *left, const void *right) {
    return (number_of(left) > number_of(right)) - (number_of(left) < number_of(right));
}

static void add_archive(Arrays *given, Arrays members, const char *path) {
    if (members.count > 0)
        qsort(members.at, members.count, sizeof(Array), by_number);
    for (int i = 0, expected = 0; i < members.count; i++) {
        long number = number_of(&members.at[i]);
        if (number >= 0 && number != expected++)
            fail(EXIT_BAD_INPUT, "%s has %s where arr_%d was expected", path, members.at[i].name,
                 expected - 1);
        add_array(given, members.at[i]);
    }
    free(members.at);
}

static Arrays read_files(const Arguments *arguments) {
    Arrays given = {0};
    for (int i = 0; i < arguments->input_count; i++) {
        const char *path = arguments->inputs[i];
        Bytes bytes = read_whole_file(path);
        if (is_npy(bytes)) {
            add_array(&given, parse_npy(bytes, path));
        } else if (is_npz(bytes)) {
            add_archive(&given, parse_npz(bytes, path), path);
            free(bytes.data);
        } else {
            fail(EXIT_BAD_INPUT,
                 "%s is neither a .npy nor a .npz file; save it with numpy.save or numpy.savez",
                 path);
        }
    }
    return given;
}

static bool is_named(const Array *array) {
    return array->name && number_of(array) < 0;
}

static void place_by_name(const tenon_program *program, Array *inputs, Array array) {
    int found = -1;
    int matches = 0;
    for (int i = 0; i < tenon_program_parameter_count(program); i++) {
        if (strcmp(tenon_program_parameter(program, i)->name, array.name) == 0) {
            found = i;
            matches++;
        }
    }
    if (matches != 1)
        fail(EXIT_BAD_INPUT,
             "%s: %s parameter has that name; use the names that `tenon info` shows, or save the "
             "arrays in order with numpy.savez(file, *arrays)",
             array.origin, matches ? "more than one" : "no");
    if (inputs[found].data)
        fail(EXIT_BAD_INPUT, "parameter %d (%s) is given twice: by %s and by %s", found, array.name,
             inputs[found].origin, array.origin);
    inputs[found] = array;
}

static void place_in_order(const Arrays *given, Array *inputs, int count) {
    for (int i = 0, next = 0; i < given->count; i++) {
        if (is_named(&given->at[i]))
            continue;
        while (next < count && inputs[next].data)
            next++;
        if (next == count)
            fail(EXIT_BAD_INPUT,
                 "the program has %d parameters, but was given %d arrays, so %s is left over; "
                 "JAX drops unused arguments unless jit is given keep_unused=True",
                 count, given->count, given->at[i].origin);
        inputs[next] = given->at[i];
    }
}

// SplitMix64.
static uint64_t next_random(uint64_t *state) {
    uint64_t bits = *state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

// Floats from -1 to 1. Integers are small, since they are often indices or trip counts.
static Array make_up(tenon_shape shape, uint64_t *state) {
    Array array = create_array(shape);
    bool is_float = tenon_type_describe(shape.type)->kind == TENON_KIND_FLOAT;
    int64_t count = tenon_shape_elements(shape);
    for (int64_t i = 0; i < count; i++) {
        double uniform = (double)(next_random(state) >> 11) * 0x1p-53;
        tenon_element_set(shape.type, array.data + i * array.element_bytes,
                          is_float ? 2 * uniform - 1
                                   : floor(uniform * (shape.type == TENON_PRED ? 2 : 10)));
    }
    return array;
}

static void check_shape(Array *array, int index, const tenon_port *parameter) {
    tenon_shape wanted = parameter->shape;
    bool fits = array->type == wanted.type && array->rank == wanted.rank;
    for (int i = 0; fits && i < wanted.rank; i++)
        fits = array->dims[i] == wanted.dims[i];
    if (!fits)
        fail(EXIT_BAD_INPUT, "parameter %d (%s) is %s, but %s is %s", index, parameter->name,
             tenon_shape_label(wanted).text, array->origin,
             tenon_shape_label(shape_of(array)).text);
}

static void check_total_size(const tenon_program *program) {
    double total = 0;
    for (int i = 0; i < tenon_program_parameter_count(program); i++)
        total += (double)tenon_shape_bytes(tenon_program_parameter(program, i)->shape);
    double memory = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    if (total > memory)
        fail(EXIT_FAILED, "the inputs need %.0f bytes of memory, but this machine has only %.0f",
             total, memory);
}

Arrays gather_inputs(const Arguments *arguments, const tenon_program *program) {
    int count = tenon_program_parameter_count(program);
    Arrays given = read_files(arguments);
    Arrays inputs = {allocate(count, sizeof(Array)), count};
    for (int i = 0; i < given.count; i++)
        if (is_named(&given.at[i]))
            place_by_name(program, inputs.at, given.at[i]);
    place_in_order(&given, inputs.at, count);
    if (arguments->has_seed)
        check_total_size(program);
    uint64_t state = (uint64_t)arguments->seed;
    for (int i = 0; i < count; i++) {
        const tenon_port *parameter = tenon_program_parameter(program, i);
        if (inputs.at[i].data)
            check_shape(&inputs.at[i], i, parameter);
        else if (arguments->has_seed)
            inputs.at[i] = make_up(parameter->shape, &state);
        else
            fail(EXIT_BAD_INPUT,
                 "the program has %d parameters, but was given %d arrays: none for parameter %d "
                 "(%s), "
                 "which is %s; --random SEED makes up inputs",
                 count, given.count, i, parameter->name, tenon_shape_label(parameter->shape).text);
    }
    free(given.at);
    return inputs;
}
