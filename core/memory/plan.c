// The planner's two entry points: a module to steps, and buffers to offsets.

#include "memory/plan.h"

#include "memory/bufferize.h"
#include "memory/group.h"
#include "memory/pack.h"

const tenon_remark *remark_on(Arena *arena, const tenon_origin *origin, Shape shape,
                              const char *cause) {
    return KEEP(arena, tenon_remark, shape, cause, origin->name, origin->line, origin->source);
}

// ---- The entry's aliases -----------------------------------------------------------------------

static bool can_share(const Target *target, Shape a, Shape b) {
    return target->plugin->array_bytes ? shape_equal(a, b)
                                       : tenon_shape_bytes(a) == tenon_shape_bytes(b);
}

// A donor goes to the result that is made from it or, failing that, to any that is free and fits.
static void match_donors(Planner *planner, const Module *module, Graph *entry, int *homes) {
    const Target *target = planner->plan->target;
    VECTOR(int) donors = {0};
    bool *available = NEW_ARRAY(planner->arena, bool, entry->parameter_count);
    for (int i = 0; i < entry->parameter_count; i++)
        if ((available[i] = module->parameters[i].donation == TENON_DONOR))
            PUSH(planner->arena, donors, i);
    if (donors.count == 0)
        return;
    const int *sources = trace_to_parameters(&planner->aliases, entry);
    for (int i = 0; i < entry->result_count; i++) {
        int source = sources[entry->results[i]->id];
        if (homes[i] < 0 && source >= 0 && available[source] &&
            can_share(target, entry->parameters[source]->shape, entry->results[i]->shape)) {
            homes[i] = source;
            available[source] = false;
        }
    }
    for (int i = 0; i < entry->result_count; i++) {
        for (int k = 0; homes[i] < 0 && k < donors.count; k++) {
            int donor = donors.at[k];
            if (available[donor] &&
                can_share(target, entry->parameters[donor]->shape, entry->results[i]->shape)) {
                homes[i] = donor;
                available[donor] = false;
            }
        }
    }
}

static Boundary entry_boundary(Planner *planner, const Module *module, Graph *entry) {
    Arena *arena = planner->arena;
    Boundary boundary = {NEW_ARRAY(arena, Buffer *, entry->parameter_count),
                         NEW_ARRAY(arena, Buffer *, entry->result_count),
                         NEW_ARRAY(arena, int, entry->result_count)};
    for (int i = 0; i < entry->result_count; i++) {
        const tenon_port *port = &module->results[i];
        bool aliased = port->alias >= 0 && can_share(planner->plan->target, port->shape,
                                                     module->parameters[port->alias].shape);
        boundary.homes[i] = aliased ? port->alias : -1;
    }
    match_donors(planner, module, entry, boundary.homes);
    for (int i = 0; i < entry->result_count; i++) {
        boundary.results[i] = new_buffer(planner, SPACE_RESULT, i, entry->results[i]->shape);
        if (boundary.homes[i] >= 0)
            boundary.parameters[boundary.homes[i]] = boundary.results[i];
    }
    for (int i = 0; i < entry->parameter_count; i++)
        if (!boundary.parameters[i])
            boundary.parameters[i] =
                new_buffer(planner, SPACE_INPUT, i, entry->parameters[i]->shape);
    return boundary;
}

// ---- From tasks to steps -----------------------------------------------------------------------

static Buffer *final_buffer(Buffer *buffer) {
    Buffer *root = buffer;
    while (root->merged_into)
        root = root->merged_into;
    while (buffer->merged_into) {
        Buffer *next = buffer->merged_into;
        buffer->merged_into = root;
        buffer = next;
    }
    return root;
}

static void count_uses(Array *const *arrays, int count) {
    for (int i = 0; i < count; i++)
        if (arrays[i])
            arrays[i]->buffer->use_count++;
}

// A reshape that had to be stored is a loop that only copies. Sharing may have made it idle.
static bool copies_onto_itself(const Task *task) {
    if (task->kind != TASK_NODE || task->node->op != TENON_OP_LOOP)
        return false;
    const tenon_loop *loop = task->node->loop;
    return loop->kind == TENON_LOOP_MAP && loop->body->node_count == 0 && !loop->updates &&
           loop->load_count == 1 && loop->loads[0]->slot != TENON_POSITION &&
           task->operands[loop->loads[0]->slot]->buffer == task->results[0]->buffer;
}

static void finish_block(const Block *block) {
    count_uses(block->parameters, block->parameter_count);
    count_uses(block->results, block->result_count);
    for (int i = 0; i < block->tasks.count; i++) {
        Task *task = block->tasks.at[i];
        count_uses(task->operands, task->operand_count);
        count_uses(task->results, task->result_count);
        if (copies_onto_itself(task))
            task->kind = TASK_RENAME;
        for (int k = 0; task->bodies && k < task->node->body_count; k++)
            if (task->bodies[k])
                finish_block(task->bodies[k]);
    }
}

Plan *plan_steps(Target *target, const Module *module, Graph *entry) {
    Arena *arena = target->arena;
    Plan *plan = KEEP(arena, Plan, .target = target);
    Planner planner = {plan, arena, .aliases.arena = arena, .shares = !target->options->reference};
    Boundary boundary = entry_boundary(&planner, module, entry);
    plan->result_aliases = boundary.homes;
    plan->entry = bufferize(&planner, entry, &boundary);
    for (int i = 0; i < plan->arrays.count; i++)
        plan->arrays.at[i]->buffer = final_buffer(plan->arrays.at[i]->buffer);
    finish_block(plan->entry);
    make_steps(plan, plan->entry);
    return plan;
}

// ---- Offsets -----------------------------------------------------------------------------------

typedef struct Timeline {
    Arena *arena;
    int now;
    VECTOR(Buffer *) buffers;
} Timeline;

static void use_buffer(Timeline *timeline, Buffer *buffer) {
    if (buffer->space != SPACE_ARENA)
        return;
    if (buffer->first == 0) {
        buffer->first = timeline->now;
        PUSH(timeline->arena, timeline->buffers, buffer);
    }
    buffer->last = timeline->now;
}

static void use_arrays(Timeline *timeline, Array *const *arrays, int count) {
    for (int i = 0; i < count; i++)
        if (arrays[i])
            use_buffer(timeline, arrays[i]->buffer);
}

static void use_step(Timeline *timeline, const Step *step) {
    for (int i = 0; i < step->task_count; i++) {
        use_arrays(timeline, step->tasks[i]->operands, step->tasks[i]->operand_count);
        use_arrays(timeline, step->tasks[i]->results, step->tasks[i]->result_count);
    }
    if (step->temp)
        use_buffer(timeline, step->temp);
}

// Bodies lie in the one timeline, so their buffers share space with all others. What control flow
// takes and gives is live from before its bodies to after them. All of a fork is at one time.
static void time_block(Timeline *timeline, const Block *block) {
    for (int i = 0, fork_end = 0; i < block->steps.count; i++) {
        const Step *step = block->steps.at[i];
        timeline->now += i >= fork_end;
        fork_end = MAX(fork_end, i + step->fork.step_count);
        use_step(timeline, step);
        if (step->kind != STEP_CONTROL)
            continue;
        const Task *task = step->tasks[0];
        for (int k = 0; k < task->node->body_count; k++)
            if (task->bodies[k])
                time_block(timeline, task->bodies[k]);
        timeline->now++;
        use_step(timeline, step);
    }
    use_arrays(timeline, block->results, block->result_count);
}

// The steps of one lane take turns in its scratch.
static void place_scratch(Plan *plan) {
    size_t offset = plan->temp_bytes;
    for (int lane = 0; lane < plan->lane_count; lane++) {
        size_t bytes = 0;
        offset = align_up(offset, plan->target->info.alignment);
        for (int i = 0; i < plan->steps.count; i++) {
            Step *step = plan->steps.at[i];
            if (step->lane != lane)
                continue;
            step->scratch.offset = offset;
            bytes = MAX(bytes, step->scratch.bytes);
        }
        offset += bytes;
    }
    plan->scratch_bytes = offset - plan->temp_bytes;
}

void plan_offsets(Plan *plan) {
    const Target *target = plan->target;
    Timeline timeline = {.arena = target->arena};
    time_block(&timeline, plan->entry);
    PackItem *items = NEW_ARRAY(target->arena, PackItem, timeline.buffers.count);
    size_t total = 0;
    for (int i = 0; i < timeline.buffers.count; i++) {
        const Buffer *buffer = timeline.buffers.at[i];
        items[i] = (PackItem){buffer->first, buffer->last,
                              align_up(buffer->bytes, target->info.alignment), 0};
        if (target->options->reference)
            items[i].last = timeline.now;
        if (__builtin_add_overflow(total, items[i].size, &total) || total > SIZE_MAX / 4)
            arena_fail(target->arena, TENON_OUT_OF_MEMORY,
                       "the sizes of the program's arrays overflow");
    }
    plan->temp_bytes = pack(target->arena, items, timeline.buffers.count);
    for (int i = 0; i < timeline.buffers.count; i++)
        timeline.buffers.at[i]->offset = items[i].offset;
    place_scratch(plan);
    for (int i = 0; i < plan->constants.count; i++) {
        plan->constants.at[i]->offset = plan->constant_bytes;
        plan->constant_bytes += align_up(plan->constants.at[i]->bytes, target->info.alignment);
    }
}
