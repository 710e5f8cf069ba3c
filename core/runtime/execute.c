// The executor: gives a block's steps to the device, and runs loops and branches.

#include <stdlib.h>

#include "runtime/executable.h"

typedef struct Executor {
    const tenon_executable *executable;
    const tenon_plugin *plugin;
    tenon_backend *backend;
    Context *context;
    tenon_error *error;
} Executor;

static tenon_status run_block(const Executor *executor, const Block *block);

static const tenon_address *addresses_of(const Executor *executor, const Step *step) {
    return executor->context->addresses + step->first_address;
}

static tenon_status launch(const Executor *executor, const Step *step) {
    uint64_t arena = executor->context->arena_in_use;
    tenon_launch arguments = {addresses_of(executor, step),
                              {arena, step->temp ? step->temp->offset : 0},
                              {arena, executor->executable->summary.temp_bytes}};
    return executor->plugin->launch(executor->backend, executor->context->stream, step->kernel,
                                    &arguments, executor->error);
}

static tenon_status download(const Executor *executor, void *to, tenon_address from, Shape shape) {
    return executor->plugin->download(executor->backend, executor->context->stream, to, from, shape,
                                      executor->error);
}

// ---- Control flow ------------------------------------------------------------------------------

static tenon_status run_while(const Executor *executor, const Step *step) {
    const Task *task = step->tasks[0];
    if (task->node->repeat) {
        for (int64_t i = 0; i < task->node->repeat->trip_count; i++)
            TRY(run_block(executor, task->bodies[1]));
        return TENON_OK;
    }
    for (;;) {
        uint8_t continues = 0;
        TRY(run_block(executor, task->bodies[0]));
        TRY(download(executor, &continues, addresses_of(executor, step)[0],
                     scalar_shape(TENON_PRED)));
        if (!continues)
            return TENON_OK;
        TRY(run_block(executor, task->bodies[1]));
    }
}

static tenon_status run_conditional(const Executor *executor, const Step *step) {
    const Task *task = step->tasks[0];
    Shape shape = task->operands[0]->shape;
    int32_t selector = 0;
    TRY(download(executor, &selector, addresses_of(executor, step)[0], shape));
    return run_block(executor, task->bodies[branch_chosen(task->node, &selector)]);
}

// ---- Fallback ----------------------------------------------------------------------------------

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
    tenon_call call = {sizeof call, task->operand_count, buffers, task->result_count,
                       .results = buffers + task->operand_count};
    TRY(tenon_run(step->fallback, &call, executor->error));
    for (int i = task->operand_count; i < step->slot_count; i++) {
        Shape shape = buffers[i]->shape;
        TRY(tenon_buffer_read(buffers[i], staging, tenon_shape_bytes(shape), executor->error));
        if (tenon_shape_bytes(shape) > 0)
            TRY(executor->plugin->upload(executor->backend, executor->context->stream, addresses[i],
                                         staging, shape, executor->error));
    }
    return TENON_OK;
}

static tenon_status run_fallback(const Executor *executor, const Step *step) {
    tenon_buffer **buffers = calloc(step->slot_count, sizeof(tenon_buffer *));
    if (!buffers)
        return error_no_memory(executor->error);
    tenon_status status = run_elsewhere(executor, step, buffers);
    for (int i = 0; i < step->slot_count; i++)
        tenon_buffer_release(buffers[i]);
    free(buffers);
    return status;
}

// ---- Blocks ------------------------------------------------------------------------------------

static tenon_status run_step(const Executor *executor, const Step *step) {
    switch (step->kind) {
    case STEP_KERNEL:
        return launch(executor, step);
    case STEP_FALLBACK:
        return run_fallback(executor, step);
    case STEP_COPY:
        return executor->plugin->copy(
            executor->backend, executor->context->stream, addresses_of(executor, step)[1],
            addresses_of(executor, step)[0], step->tasks[0]->operands[0]->shape, executor->error);
    case STEP_CONTROL:
        return (step->tasks[0]->node->op == TENON_OP_WHILE ? run_while : run_conditional)(executor,
                                                                                          step);
    default:
        return TENON_OK;
    }
}

static tenon_status run_block(const Executor *executor, const Block *block) {
    for (int i = 0; i < block->steps.count; i++) {
        const Step *step = block->steps.at[i];
        tenon_status status = run_step(executor, step);
        if (status == TENON_OK)
            continue;
        Node *node = step->tasks[0]->node;
        if (node && step->kind != STEP_CONTROL)
            error_add_context(executor->error, status, "%s failed at '%s' (line %d)",
                              executor->executable->device->name, node->origin->name,
                              node->origin->line);
        return status;
    }
    return TENON_OK;
}

tenon_status execute(const tenon_executable *executable, Context *context, tenon_error *error) {
    const tenon_device *device = executable->device;
    Executor executor = {executable, device->plugin, device->backend, context, error};
    return run_block(&executor, executable->plan->entry);
}
