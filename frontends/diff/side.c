// Compiles and runs programs and their parts on one device.

#include "diff/side.h"

#include <math.h>
#include <search.h>
#include <stdlib.h>

#include "cli/arrays.h"

typedef struct Piece {
    const void *key; // a node or a graph
    tenon_program *program;
    tenon_executable *executable;
} Piece;

Side create_side(tenon_device *device, tenon_options options, tenon_program *program) {
    // These are demands on the whole program, which its parts need not meet.
    options.strict_donation = false;
    options.memory_limit = -1;
    return (Side){options.reference ? REFERENCE_NAME : tenon_device_name(device), device, options,
                  program};
}

static void release_piece(void *item) {
    Piece *piece = item;
    tenon_executable_release(piece->executable);
    tenon_program_release(piece->program);
    free(piece);
}

void clear_side(Side *side) {
    tdestroy(side->compiled, release_piece);
    side->compiled = NULL;
}

static Datum *read_result(tenon_buffer *buffer, tenon_shape shape) {
    Datum *datum = create_datum(shape, NULL);
    tenon_error error;
    require(tenon_buffer_read(buffer, datum->data, tenon_shape_bytes(shape), &error), &error);
    int64_t count = tenon_shape_elements(shape);
    tidy_narrow_elements(&(Array){
        .type = shape.type, .element_bytes = 1, .rank = 1, .dims = {count}, .data = datum->data});
    return datum;
}

// Inputs are always copied, so that a device which writes where it should not spoils nothing.
Datum **run_executable(const Side *side, const tenon_program *program, tenon_executable *executable,
                       Datum *const *inputs) {
    int input_count = tenon_program_parameter_count(program);
    int result_count = tenon_program_result_count(program);
    tenon_buffer **buffers = allocate(input_count + result_count, sizeof(tenon_buffer *));
    bool *donate = allocate(input_count, sizeof *donate);
    tenon_error error;
    for (int i = 0; i < input_count; i++) {
        const tenon_port *port = tenon_program_parameter(program, i);
        donate[i] = port->donation != TENON_KEPT;
        require(
            tenon_buffer_create(side->device, port->shape, inputs[i]->data, &buffers[i], &error),
            &error);
    }
    tenon_call call = {sizeof call,  input_count,           buffers,
                       result_count, buffers + input_count, .donate = donate};
    if (tenon_run(executable, &call, &error) != TENON_OK)
        fail(EXIT_FAILED, "%s failed while computing '%s': %s", side->name,
             result_count > 0 ? tenon_program_result(program, 0)->name : "", error.message);
    Datum **results = create_list(result_count);
    for (int i = 0; i < result_count; i++)
        results[i] = read_result(call.results[i], tenon_program_result(program, i)->shape);
    for (int i = 0; i < input_count + result_count; i++)
        tenon_buffer_release(buffers[i]);
    free(buffers);
    free(donate);
    return results;
}

static tenon_executable *compile(const Side *side, tenon_program *program) {
    tenon_executable *executable;
    tenon_error error;
    tenon_status status = tenon_compile(side->device, program, &side->options, &executable, &error);
    require(status == TENON_NOT_FOUND ? TENON_INVALID : status, &error);
    return executable;
}

Datum **run_program(const Side *side, tenon_program *program, Datum *const *inputs) {
    tenon_executable *executable = compile(side, program);
    Datum **results = run_executable(side, program, executable, inputs);
    tenon_executable_release(executable);
    return results;
}

tenon_program *extract_program(tenon_program *program, tenon_excerpt excerpt) {
    excerpt.size = sizeof excerpt;
    tenon_program *part;
    tenon_error error;
    require(tenon_program_extract(program, &excerpt, &part, &error), &error);
    return part;
}

// A reduction is compiled far better if its initial value is known to be the identity.
static bool is_identity(Value *value) {
    if (!is_constant(value) || value->shape.rank > 0)
        return false;
    double number = tenon_element_get(value->shape.type, value->node->literal);
    return !is_inexact_type(value->shape.type) || number == 0 || number == 1 || isinf(number);
}

bool takes_operand(Node *node, int position) {
    for (int i = 0; i < position; i++)
        if (node->operands[i] == node->operands[position])
            return false;
    return node->body_count == 0 || !is_identity(node->operands[position]);
}

tenon_program *extract_operation(tenon_program *program, Node *node) {
    Value **parameters = allocate(node->operand_count, sizeof(Value *));
    tenon_excerpt excerpt = {
        .parameters = parameters, .result_count = node->result_count, .results = node->results};
    for (int i = 0; i < node->operand_count; i++)
        if (takes_operand(node, i))
            parameters[excerpt.parameter_count++] = node->operands[i];
    tenon_program *part = extract_program(program, excerpt);
    free((void *)parameters);
    return part;
}

tenon_program *extract_body(tenon_program *program, Graph *body) {
    bool *donors = allocate(body->parameter_count, sizeof *donors);
    for (int i = 0; i < body->parameter_count; i++)
        donors[i] = true;
    tenon_program *part =
        extract_program(program, (tenon_excerpt){.parameter_count = body->parameter_count,
                                                 .parameters = body->parameters,
                                                 .result_count = body->result_count,
                                                 .results = body->results,
                                                 .donors = donors});
    free(donors);
    return part;
}

static int by_key(const void *left, const void *right) {
    uintptr_t a = (uintptr_t)((const Piece *)left)->key;
    uintptr_t b = (uintptr_t)((const Piece *)right)->key;
    return (a > b) - (a < b);
}

static const Piece *find_piece(const Side *side, const void *key) {
    Piece *const *found = tfind(&(Piece){.key = key}, &side->compiled, by_key);
    return found ? *found : NULL;
}

static const Piece *add_piece(Side *side, const void *key, tenon_program *program) {
    Piece *piece = allocate(1, sizeof *piece);
    *piece = (Piece){key, program, compile(side, program)};
    if (!tsearch(piece, &side->compiled, by_key))
        fail(EXIT_FAILED, "out of memory");
    return piece;
}

Datum **run_operation(Side *side, Node *node, Datum *const *operands) {
    const Piece *piece = find_piece(side, node);
    if (!piece)
        piece = add_piece(side, node, extract_operation(side->program, node));
    Datum **inputs = create_list(node->operand_count);
    for (int i = 0, count = 0; i < node->operand_count; i++)
        if (takes_operand(node, i))
            inputs[count++] = operands[i];
    Datum **results = run_executable(side, piece->program, piece->executable, inputs);
    free(inputs);
    return results;
}

Datum **run_body(Side *side, Graph *body, Datum *const *inputs) {
    const Piece *piece = find_piece(side, body);
    if (!piece)
        piece = add_piece(side, body, extract_body(side->program, body));
    return run_executable(side, piece->program, piece->executable, inputs);
}
