// Checks a call against the program before anything is run or donated.

#include "runtime/executable.h"

static bool is_donated(const tenon_call *call, int input) {
    return call->donate && call->donate[input];
}

bool result_takes_input(const tenon_executable *executable, const tenon_call *call, int result) {
    int input = executable->plan->result_aliases[result];
    if (input < 0)
        return false;
    return call->results[result] ? call->results[result] == call->inputs[input]
                                 : is_donated(call, input);
}

static tenon_status check_buffer(const tenon_executable *executable, const tenon_buffer *buffer,
                                 const char *role, int index, const tenon_port *port,
                                 tenon_error *error) {
    if (!buffer)
        return error_set(error, TENON_INVALID, "%s %d (%s) was given no buffer", role, index,
                         port->name);
    if (buffer->device != executable->device)
        return error_set(error, TENON_INVALID, "%s %d (%s) is on %s, but the program runs on %s",
                         role, index, port->name, buffer->device->name, executable->device->name);
    if (!buffer->has_memory)
        return error_set(error, TENON_INVALID,
                         "%s %d (%s) was given a buffer that has been donated", role, index,
                         port->name);
    if (!shape_equal(buffer->shape, port->shape))
        return error_set(error, TENON_INVALID, "%s %d (%s) is %s, but was given %s", role, index,
                         port->name, SHAPE_TEXT(port->shape), SHAPE_TEXT(buffer->shape));
    return TENON_OK;
}

static bool overlap(const tenon_buffer *a, const tenon_buffer *b) {
    if (!a || !b || a == b)
        return a && b;
    uintptr_t x = (uintptr_t)a->host;
    uintptr_t y = (uintptr_t)b->host;
    return x && y && x < y + tenon_shape_bytes(b->shape) && y < x + tenon_shape_bytes(a->shape);
}

// A buffer that is written must be nothing else in the call, but for the input `own_input`.
static tenon_status check_unshared(const tenon_executable *executable, const tenon_call *call,
                                   const tenon_buffer *written, int own_input, int own_result,
                                   tenon_error *error) {
    const Module *module = executable->module;
    const char *name = own_input >= 0    ? module->parameters[own_input].name
                       : own_result >= 0 ? module->results[own_result].name
                                         : "the arena";
    for (int i = 0; i < call->input_count; i++)
        if (i != own_input && overlap(written, call->inputs[i]))
            return error_set(
                error, TENON_INVALID,
                "the buffer of %s is overwritten, but is also given for parameter %d (%s)", name, i,
                module->parameters[i].name);
    for (int i = 0; i < call->result_count; i++)
        if (i != own_result && overlap(written, call->results[i]))
            return error_set(error, TENON_INVALID, "the buffer of %s is also given for result %d",
                             name, i);
    return TENON_OK;
}

static tenon_status check_result(const tenon_executable *executable, const tenon_call *call,
                                 int index, tenon_error *error) {
    const tenon_port *port = &executable->module->results[index];
    const tenon_buffer *given = call->results[index];
    if (given)
        TRY(check_buffer(executable, given, "result", index, port, error));
    if (result_takes_input(executable, call, index)) {
        int input = executable->plan->result_aliases[index];
        return check_unshared(executable, call, call->inputs[input], input, index, error);
    }
    if (port->donation == TENON_MUST_ALIAS && (given || !is_donated(call, port->alias)))
        return error_set(error, TENON_INVALID,
                         "parameter %d (%s) must be donated, since the program says must-alias",
                         port->alias, executable->module->parameters[port->alias].name);
    return given ? check_unshared(executable, call, given, -1, index, error) : TENON_OK;
}

static tenon_status check_arena(const tenon_executable *executable, const tenon_call *call,
                                tenon_error *error) {
    const tenon_buffer *arena = call->arena;
    size_t needed = executable->summary.arena_bytes;
    if (arena->device != executable->device || !arena->has_memory)
        return error_set(error, TENON_INVALID, "the arena is not on %s", executable->device->name);
    if (tenon_shape_bytes(arena->shape) < needed)
        return error_set(error, TENON_INVALID, "the arena has %zu bytes, but the program needs %zu",
                         tenon_shape_bytes(arena->shape), needed);
    if ((uintptr_t)arena->host % TENON_ARENA_ALIGNMENT != 0)
        return error_set(error, TENON_INVALID, "the arena is not aligned to %d bytes",
                         TENON_ARENA_ALIGNMENT);
    return check_unshared(executable, call, arena, -1, -1, error);
}

tenon_status check_call(const tenon_executable *executable, const tenon_call *call,
                        tenon_error *error) {
    const Module *module = executable->module;
    if (call->size < sizeof *call)
        return error_set(error, TENON_INVALID, "the call's size is not set to sizeof(tenon_call)");
    if (call->input_count != module->entry->parameter_count)
        return error_set(error, TENON_INVALID,
                         "the program has %d parameters, but was given %d inputs",
                         module->entry->parameter_count, call->input_count);
    if (call->result_count != module->entry->result_count)
        return error_set(error, TENON_INVALID,
                         "the program has %d results, but was given room for %d",
                         module->entry->result_count, call->result_count);
    for (int i = 0; i < call->input_count; i++)
        TRY(check_buffer(executable, call->inputs[i], "parameter", i, &module->parameters[i],
                         error));
    for (int i = 0; i < call->result_count; i++)
        TRY(check_result(executable, call, i, error));
    return call->arena ? check_arena(executable, call, error) : TENON_OK;
}
