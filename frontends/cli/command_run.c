// tenon run

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "call.h"
#include "expect.h"

// As NumPy does, a large array is shown by the ends of each dimension.
enum { MAX_SHOWN_WHOLE = 1000, SHOWN_AT_EACH_END = 3 };

static void print_rows(tenon_shape shape, const char *data, int depth, bool elides) {
    if (shape.rank == 0) {
        printf("%s", tenon_element_label(shape.type, data).text);
        return;
    }
    tenon_shape row = {shape.type, shape.rank - 1, shape.dims + 1};
    printf("[");
    for (int64_t i = 0; i < shape.dims[0] && tenon_shape_bytes(row) > 0; i++) {
        if (i > 0)
            printf(row.rank ? ",\n%*s" : ",%*s", row.rank ? depth + 1 : 1, "");
        if (elides && i == SHOWN_AT_EACH_END && shape.dims[0] - i > SHOWN_AT_EACH_END) {
            printf("...");
            i = shape.dims[0] - SHOWN_AT_EACH_END - 1;
        } else {
            print_rows(row, data + i * tenon_shape_bytes(row), depth + 1, elides);
        }
    }
    printf("]");
}

// What JSON has no number for becomes a string: NaN, the infinities, and u64 above 2^63. A complex
// number is a list of its two parts.
static json_t *json_element(tenon_type type, const char *data) {
    tenon_type part = tenon_type_of_part(type);
    if (part != type)
        return json_pack("[o, o]", json_element(part, data),
                         json_element(part, data + tenon_type_describe(part)->bytes));
    tenon_label label = tenon_element_label(type, data);
    tenon_type_kind kind = tenon_type_describe(type)->kind;
    double value = tenon_element_get(type, data);
    if (kind == TENON_KIND_PREDICATE)
        return json_boolean(value != 0);
    if (kind == TENON_KIND_FLOAT)
        return isfinite(value) ? json_real(value) : json_string(label.text);
    bool fits = type != TENON_U64 || strtoull(label.text, NULL, 10) <= INT64_MAX;
    return fits ? json_integer(strtoll(label.text, NULL, 10)) : json_string(label.text);
}

static json_t *json_rows(tenon_shape shape, const char *data) {
    if (shape.rank == 0)
        return json_element(shape.type, data);
    tenon_shape row = {shape.type, shape.rank - 1, shape.dims + 1};
    json_t *rows = json_array();
    for (int64_t i = 0; i < shape.dims[0]; i++)
        json_array_append_new(rows, json_rows(row, data + i * tenon_shape_bytes(row)));
    return rows;
}

// `mismatches` is NULL unless the results were checked.
static void print_results(const Arguments *arguments, const Compiled *compiled,
                          const Arrays *results, json_t *mismatches) {
    const char *device = tenon_device_name(compiled->device);
    bool shows_values = !arguments->output && !mismatches;
    json_t *list = json_array();
    for (int i = 0; i < results->count; i++) {
        const tenon_port *port = tenon_program_result(compiled->program, i);
        if (arguments->json) {
            json_t *entry = json_shape(port->shape);
            json_object_set_new(entry, "name", json_text(port->name));
            if (shows_values)
                json_object_set_new(entry, "values", json_rows(port->shape, results->at[i].data));
            json_array_append_new(list, entry);
        } else if (shows_values) {
            printf("%s: %s\n", printable(port->name), tenon_shape_label(port->shape).text);
            print_rows(port->shape, results->at[i].data, 0,
                       tenon_shape_elements(port->shape) > MAX_SHOWN_WHOLE);
            printf("\n");
        }
    }
    if (arguments->json)
        print_json(json_pack("{s:o, s:O, s:O*}", "device", json_text(device), "results", list,
                             "mismatches", mismatches));
    else if (mismatches)
        print_unexpected(mismatches, device, results->count);
    json_decref(list);
}

// Before the run, which may be long.
static void check_output(const char *path, const tenon_program *program) {
    int count = tenon_program_result_count(program);
    if (ends_with(path, ".npy") && count != 1)
        fail(EXIT_BAD_INPUT,
             "a .npy file holds one array, but the program has %d results; use .npz", count);
    if (ends_with(path, ".safetensors"))
        check_safetensors_can_hold(program);
    check_writable(path);
}

static void save_results(const char *path, const tenon_program *program, const Arrays *results) {
    if (ends_with(path, ".npy"))
        write_npy(path, results->at);
    else if (ends_with(path, ".safetensors"))
        write_safetensors(path, program, results);
    else
        write_npz(path, results);
}

static Arrays compute_results(const Arguments *arguments, const Compiled *compiled,
                              Arrays *inputs) {
    Call call = create_call(compiled);
    fill_inputs(&call, compiled, inputs);
    release_arrays(inputs);
    run_until_stopped(arguments, compiled, call.call);
    tenon_error error;
    Arrays results = {allocate(call.call.result_count, sizeof(Array)), call.call.result_count};
    for (int i = 0; i < results.count; i++) {
        tenon_shape shape = tenon_buffer_shape(call.call.results[i]);
        results.at[i] = create_array(shape);
        require(tenon_buffer_read(call.call.results[i], results.at[i].data,
                                  tenon_shape_bytes(shape), &error),
                &error);
        tidy_narrow_elements(&results.at[i]);
    }
    release_call(&call);
    return results;
}

void command_run(const Arguments *arguments) {
    Arrays inputs;
    Compiled compiled = compile_program(arguments, &inputs);
    if (arguments->output)
        check_output(arguments->output, compiled.program);
    if (!arguments->expect && (arguments->rtol >= 0 || arguments->atol >= 0))
        fail(EXIT_BAD_INPUT, "--rtol and --atol mean nothing without --expect");
    Arrays expected =
        arguments->expect ? read_saved_results(arguments->expect, compiled.program) : (Arrays){0};
    warn_of_fallbacks(&compiled);
    Arrays results = compute_results(arguments, &compiled, &inputs);
    if (arguments->output)
        save_results(arguments->output, compiled.program, &results);
    json_t *mismatches = arguments->expect
                             ? find_unexpected(arguments, compiled.program, &results, &expected)
                             : NULL;
    print_results(arguments, &compiled, &results, mismatches);
    if (json_array_size(mismatches) > 0)
        fail(EXIT_FAILED, "the results differ from those in %s", arguments->expect);
    json_decref(mismatches);
    release_arrays(&expected);
    release_arrays(&results);
    release_compiled(&compiled);
}
