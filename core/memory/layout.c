// Lays out the arena: when each buffer is live, and then where it goes.

#include "memory/pack.h"
#include "memory/plan.h"

// ---- Time --------------------------------------------------------------------------------------

// Moments count from 1.
static void use_buffer(Plan *plan, Buffer *buffer, const tenon_origin *origin) {
    if (buffer->space != SPACE_ARENA)
        return;
    if (buffer->first == 0) {
        buffer->first = plan->moment_count;
        buffer->origin = origin;
        PUSH(plan->target->arena, plan->temporaries, buffer);
    }
    buffer->last = plan->moment_count;
}

static void use_arrays(Plan *plan, Array *const *arrays, int count, const tenon_origin *origin) {
    for (int i = 0; i < count; i++)
        if (arrays[i])
            use_buffer(plan, arrays[i]->buffer, origin);
}

static void use_step(Plan *plan, const Step *step) {
    for (int i = 0; i < step->task_count; i++) {
        const Task *task = step->tasks[i];
        use_arrays(plan, task->operands, task->operand_count, task->origin);
        use_arrays(plan, task->results, task->result_count, task->origin);
    }
    if (step->temp)
        use_buffer(plan, step->temp, step->tasks[0]->origin);
}

// Bodies lie in the one timeline, so their buffers share space with all others. What control flow
// takes and gives is live from before its bodies to after them. All of a fork is at one moment.
static void time_block(Plan *plan, const Block *block) {
    for (int i = 0, fork_end = 0; i < block->steps.count; i++) {
        const Step *step = block->steps.at[i];
        plan->moment_count += i >= fork_end;
        fork_end = MAX(fork_end, i + step->fork.step_count);
        use_step(plan, step);
        if (step->kind != STEP_CONTROL)
            continue;
        const Task *task = step->tasks[0];
        for (int k = 0; k < task->node->body_count; k++)
            if (task->bodies[k])
                time_block(plan, task->bodies[k]);
        plan->moment_count++;
        use_step(plan, step);
    }
    use_arrays(plan, block->results, block->result_count, NULL);
}

static size_t room_for(const Plan *plan, const Buffer *buffer) {
    return align_up(buffer->bytes, plan->target->info.alignment);
}

size_t plan_peak(Plan *plan) {
    Arena *arena = plan->target->arena;
    time_block(plan, plan->entry);
    size_t *changes = NEW_ARRAY(arena, size_t, plan->moment_count + 2);
    size_t total = 0;
    for (int i = 0; i < plan->temporaries.count; i++) {
        Buffer *buffer = plan->temporaries.at[i];
        buffer->first = buffer->is_exclusive ? 1 : buffer->first;
        if (buffer->is_exclusive || plan->target->options->reference)
            buffer->last = plan->moment_count;
        if (__builtin_add_overflow(total, room_for(plan, buffer), &total) || total > SIZE_MAX / 4)
            arena_fail(arena, TENON_OUT_OF_MEMORY, "the sizes of the program's arrays overflow");
        changes[buffer->first] += room_for(plan, buffer);
        changes[buffer->last + 1] -= room_for(plan, buffer);
    }
    size_t peak = 0;
    size_t live = 0;
    plan->peak_moment = 1;
    for (int moment = 1; moment <= plan->moment_count; moment++) {
        live += changes[moment];
        plan->peak_moment = live > peak ? moment : plan->peak_moment;
        peak = MAX(peak, live);
    }
    return peak;
}

// ---- Space -------------------------------------------------------------------------------------

static void place_temporaries(Plan *plan) {
    Arena *arena = plan->target->arena;
    Arena *own = arena_within(arena);
    int count = plan->temporaries.count;
    PackItem *items = NEW_ARRAY(own, PackItem, count);
    for (int i = 0; i < count; i++) {
        const Buffer *buffer = plan->temporaries.at[i];
        items[i] = (PackItem){buffer->first, buffer->last, room_for(plan, buffer), 0};
    }
    int64_t limit = plan->target->options->memory_limit;
    plan->temp_bytes =
        limit < 0 ? pack(own, items, count) : pack_within(own, items, count, (size_t)limit);
    for (int i = 0; i < count; i++)
        plan->temporaries.at[i]->offset = items[i].offset;
    arena_end_within(arena);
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
            step->scratch_offset = offset;
            bytes = MAX(bytes, step->scratch_bytes);
        }
        offset += bytes;
    }
    plan->scratch_bytes = offset - plan->temp_bytes;
}

void plan_offsets(Plan *plan) {
    plan_peak(plan);
    place_temporaries(plan);
    place_scratch(plan);
    for (int i = 0; i < plan->constants.count; i++) {
        plan->constants.at[i]->offset = plan->constant_bytes;
        plan->constant_bytes += room_for(plan, plan->constants.at[i]);
    }
}
