// An operation that the device declines is a program of its own on another device, with its arrays
// passed through the host.

#include <stdlib.h>

#include "runtime/execute.h"

// ---- Compiling ----------------------------------------------------------------------------------

static const tenon_port *plain_ports(Arena *arena, Value *const *values, int count,
                                     size_t *largest) {
    tenon_port *ports = NEW_ARRAY(arena, tenon_port, count);
    for (int i = 0; i < count; i++) {
        ports[i] = (tenon_port){"array", values[i]->shape, TENON_KEPT, -1};
        *largest = MAX(*largest, tenon_shape_bytes(values[i]->shape));
    }
    return ports;
}

// Any fallback device will do for a custom call, since few have one.
static tenon_device *device_for_call(tenon_executable *executable, const Step *step) {
    Node *node = step->tasks[0]->node;
    tenon_device *other = device_accepting(executable->device->runtime, &step->region);
    if (!other)
        arena_fail(&executable->arena, TENON_NOT_FOUND,
                   "the custom call '%.200s' is not supported, at %s", node->custom_call->target,
                   ORIGIN_TEXT(node->origin));
    return other;
}

static const tenon_remark *compile_fallback(tenon_executable *executable, Step *step) {
    Arena *arena = &executable->arena;
    Node *node = step->tasks[0]->node;
    bool is_call = node->op == TENON_OP_CUSTOM_CALL;
    tenon_device *other = is_call ? device_for_call(executable, step) : NULL;
    if (executable->options.no_fallback)
        require_of_step(
            executable, step,
            error_set(arena->error, TENON_UNSUPPORTED, "it declines, and fallback is forbidden"));
    if (!other)
        require_of_step(executable, step,
                        device_open_fallback(executable->device, &other, arena->error));
    Graph *graph = step->region.graph;
    size_t *largest = &executable->staging_bytes;
    const Module *module =
        KEEP(arena, Module, graph->name, graph,
             plain_ports(arena, graph->parameters, graph->parameter_count, largest),
             plain_ports(arena, graph->results, graph->result_count, largest));
    tenon_options options = executable->options;
    options.dump = NULL;
    options.memory_limit = -1;
    require_of_step(executable, step,
                    compile_module(other, module, &options, &step->fallback, arena->error));
    return remark_on(
        arena, node->origin, node->results[0]->shape,
        arena_format(arena, "%s declines this %s, so it runs on %s", executable->device->name,
                     is_call ? node->custom_call->target : op_name(node->op), other->name));
}

void compile_fallbacks(tenon_executable *executable) {
    VECTOR(const tenon_remark *) fallbacks = {0};
    for (int i = 0; i < executable->plan->steps.count; i++) {
        Step *step = executable->plan->steps.at[i];
        if (step->kind == STEP_FALLBACK)
            PUSH(&executable->arena, fallbacks, compile_fallback(executable, step));
    }
    executable->summary.fallback_count = fallbacks.count;
    executable->summary.fallbacks = fallbacks.at;
}

// ---- Running ------------------------------------------------------------------------------------

// `buffers` has room for the step's operands and results on the other device.
static tenon_status run_elsewhere(const Executor *executor, const Step *step,
                                  tenon_buffer **buffers) {
    const Task *task = step->tasks[0];
    const tenon_address *addresses = addresses_of(executor, step);
    void *staging = executor->context->staging;
    for (int i = 0; i < task->operand_count; i++) {
        Shape shape = task->operands[i]->shape;
        if (tenon_shape_bytes(shape) > 0)
            TRY(download(executor, staging, addresses[i], shape));
        TRY(tenon_buffer_create(step->fallback->device, shape, staging, &buffers[i],
                                executor->error));
    }
    tenon_call call = {sizeof call,
                       task->operand_count,
                       buffers,
                       task->result_count,
                       .results = buffers + task->operand_count,
                       .priority = executor->call->priority,
                       .stop = executor->call->stop};
    TRY(tenon_run(step->fallback, &call, executor->error));
    for (int i = task->operand_count; i < step->slot_count; i++) {
        Shape shape = buffers[i]->shape;
        TRY(tenon_buffer_read(buffers[i], staging, tenon_shape_bytes(shape), executor->error));
        if (tenon_shape_bytes(shape) > 0)
            TRY(executor->plugin->upload(executor->backend, executor->context->streams[0],
                                         addresses[i], staging, shape, executor->error));
    }
    return TENON_OK;
}

tenon_status run_fallback(const Executor *executor, const Step *step) {
    tenon_buffer **buffers = calloc(step->slot_count, sizeof(tenon_buffer *));
    if (!buffers)
        return error_no_memory(executor->error);
    tenon_status status = run_elsewhere(executor, step, buffers);
    for (int i = 0; i < step->slot_count; i++)
        tenon_buffer_release(buffers[i]);
    free(buffers);
    return status;
}
