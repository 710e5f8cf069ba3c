// Compiling: passes, plan, kernels, offsets, check.

#include "runtime/executable.h"

#include <stdlib.h>

#include "ir/builder.h"
#include "passes/passes.h"
#include "runtime/options.h"

static tenon_status compile_module(tenon_device *device, const Module *module,
                                   const tenon_options *options, tenon_executable **out_executable,
                                   tenon_error *error);

// For a callee that has described its failure in the arena's error.
static void require(tenon_executable *executable, tenon_status status, const Step *step) {
    if (status == TENON_OK)
        return;
    tenon_error cause = *executable->arena.error;
    Node *node = step ? step->tasks[0]->node : NULL;
    if (!node)
        arena_fail(&executable->arena, status, "%s", cause.message);
    arena_fail(&executable->arena, status, "%s cannot run '%s' (%s, line %d): %s",
               executable->device->name, node->origin->name, op_name(node->op), node->origin->line,
               cause.message);
}

// A program that the device takes whole is planned as one call.
static Graph *as_one_call(Arena *arena, Graph *entry) {
    tenon_node call = {.op = TENON_OP_CALL,
                       .operand_count = entry->parameter_count,
                       .result_count = entry->result_count,
                       .body_count = 1,
                       .operands = entry->parameters,
                       .results = entry->results,
                       .bodies = COPY_ARRAY(arena, Graph *, &entry, 1),
                       .origin = KEEP(arena, tenon_origin, .name = entry->name)};
    return build_lone_graph(arena, &call);
}

static void compile_kernel(tenon_executable *executable, Step *step) {
    const tenon_device *device = executable->device;
    tenon_kernel_info info = {.size = sizeof info};
    require(executable,
            device->plugin->compile(device->backend, &step->region, &info, executable->arena.error),
            step);
    step->kernel = info.kernel;
    step->is_compiled = true;
    if (info.temp_bytes > 0)
        step->temp =
            KEEP(&executable->arena, Buffer, .space = SPACE_ARENA, .bytes = info.temp_bytes);
    executable->summary.scratch_bytes = MAX(executable->summary.scratch_bytes, info.scratch_bytes);
    executable->summary.kernel_count++;
}

static const tenon_port *plain_ports(Arena *arena, Value *const *values, int count,
                                     size_t *largest) {
    tenon_port *ports = NEW_ARRAY(arena, tenon_port, count);
    for (int i = 0; i < count; i++) {
        ports[i] = (tenon_port){"array", values[i]->shape, TENON_KEPT, -1};
        *largest = MAX(*largest, tenon_shape_bytes(values[i]->shape));
    }
    return ports;
}

static const tenon_remark *compile_fallback(tenon_executable *executable, Step *step) {
    Arena *arena = &executable->arena;
    Node *node = step->tasks[0]->node;
    if (executable->options.no_fallback)
        require(
            executable,
            error_set(arena->error, TENON_UNSUPPORTED, "it declines, and fallback is forbidden"),
            step);
    tenon_device *other = NULL;
    require(executable, device_open_fallback(executable->device, &other, arena->error), step);
    Graph *graph = step->region.graph;
    size_t *largest = &executable->staging_bytes;
    const Module *module =
        KEEP(arena, Module, graph->name, graph,
             plain_ports(arena, graph->parameters, graph->parameter_count, largest),
             plain_ports(arena, graph->results, graph->result_count, largest));
    tenon_options options = executable->options;
    options.dump = NULL;
    require(executable, compile_module(other, module, &options, &step->fallback, arena->error),
            step);
    return remark_on(arena, node->origin, node->results[0]->shape,
                     arena_format(arena, "%s declines this %s, so it runs on %s",
                                  executable->device->name, op_name(node->op), other->name));
}

static void compile_steps(tenon_executable *executable) {
    VECTOR(const tenon_remark *) fallbacks = {0};
    for (int i = 0; i < executable->plan->steps.count; i++) {
        Step *step = executable->plan->steps.at[i];
        if (step->kind == STEP_KERNEL)
            compile_kernel(executable, step);
        else if (step->kind == STEP_FALLBACK)
            PUSH(&executable->arena, fallbacks, compile_fallback(executable, step));
    }
    executable->summary.fallback_count = fallbacks.count;
    executable->summary.fallbacks = fallbacks.at;
}

static tenon_status upload_constants(const tenon_executable *executable, tenon_stream *stream,
                                     tenon_error *error) {
    tenon_device *device = executable->device;
    tenon_status status = TENON_OK;
    for (int i = 0; status == TENON_OK && i < executable->plan->constants.count; i++) {
        const Buffer *constant = executable->plan->constants.at[i];
        tenon_address address = {executable->constants->memory, constant->offset};
        if (constant->bytes > 0)
            status = device->plugin->upload(device->backend, stream, address, constant->literal,
                                            constant->shape, error);
    }
    return finish_on_stream(executable->constants, stream, status, error);
}

static tenon_status place_constants(tenon_executable *executable, tenon_error *error) {
    int64_t bytes = (int64_t)executable->plan->constant_bytes;
    TRY(tenon_buffer_create(executable->device, (Shape){TENON_U8, 1, &bytes}, NULL,
                            &executable->constants, error));
    tenon_stream *stream;
    TRY(stream_borrow(executable->device, &stream, error));
    tenon_status status = upload_constants(executable, stream, error);
    stream_return(executable->device, stream);
    return status;
}

static void build_executable(void *state) {
    tenon_executable *executable = state;
    Target *target = &executable->target;
    Lowered lowered = run_passes(target, executable->module);
    Graph *entry = lowered.taken_whole ? as_one_call(target->arena, lowered.entry) : lowered.entry;
    Plan *plan = executable->plan = plan_steps(target, executable->module, entry);
    compile_steps(executable);
    plan_offsets(plan);
    if (executable->options.dump)
        executable->options.dump(executable->options.dump_context, "plan", print_plan(plan));

    tenon_plan *summary = &executable->summary;
    summary->lower_bound_bytes = plan_check(plan);
    summary->temp_bytes = plan->temp_bytes;
    summary->constant_bytes = plan->constant_bytes;
    summary->arena_bytes = plan->temp_bytes + summary->scratch_bytes;
    summary->copy_count = plan->copies.count;
    summary->copies = plan->copies.at;
    require(executable, place_constants(executable, executable->arena.error), NULL);
}

static tenon_status compile_module(tenon_device *device, const Module *module,
                                   const tenon_options *options, tenon_executable **out_executable,
                                   tenon_error *error) {
    tenon_executable *executable = calloc(1, sizeof *executable);
    if (!executable)
        return error_no_memory(error);
    runtime_retain(device->runtime);
    executable->device = device;
    executable->module = module;
    executable->options = *options;
    executable->target = (Target){&executable->arena, device->plugin, device->backend, device->info,
                                  .options = &executable->options};
    if (options->threads > 0 && device->info.uses_host_threads)
        executable->target.info.workers = options->threads;
    pthread_mutex_init(&executable->lock, NULL);
    tenon_status status = arena_guard(&executable->arena, build_executable, executable, error);
    if (status == TENON_OK)
        *out_executable = executable;
    else
        tenon_executable_release(executable);
    return status;
}

tenon_status tenon_compile(tenon_device *device, tenon_program *program,
                           const tenon_options *options, tenon_executable **out_executable,
                           tenon_error *error) {
    ENSURE_ERROR(error);
    *out_executable = NULL;
    tenon_options complete;
    TRY(options_complete(options, &complete, error));
    if (complete.reference && !device->manifest->reference)
        return error_set(error, TENON_INVALID,
                         "reference mode runs on the reference device, and %s is not that",
                         device->name);
    tenon_status status = compile_module(device, program->module, &complete, out_executable, error);
    if (!*out_executable)
        return error_add_context(error, status, "%s", program->file);
    (*out_executable)->program = program_retain(program);
    return TENON_OK;
}

void tenon_executable_release(tenon_executable *executable) {
    if (!executable)
        return;
    const tenon_device *device = executable->device;
    release_contexts(executable);
    for (int i = 0; executable->plan && i < executable->plan->steps.count; i++) {
        const Step *step = executable->plan->steps.at[i];
        if (step->is_compiled)
            device->plugin->release_kernel(device->backend, step->kernel);
        tenon_executable_release(step->fallback);
    }
    tenon_buffer_release(executable->constants);
    tenon_program_release(executable->program);
    pthread_mutex_destroy(&executable->lock);
    arena_release(&executable->arena);
    free(executable);
    tenon_runtime_release(device->runtime);
}

const tenon_plan *tenon_executable_plan(const tenon_executable *executable) {
    return &executable->summary;
}
