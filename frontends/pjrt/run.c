// Running an executable: holding its inputs, donating some, and handing out its results.

#include <stdlib.h>

#include "pjrt/buffer.h"
#include "pjrt/channels.h"
#include "pjrt/executable.h"

typedef struct Run {
    const Executable *executable;
    const RunOptions *options;
    int input_count, result_count;
    int held_count; // of the first inputs
    Buffer *const *inputs;
    Buffer **results;
    tenon_buffer **arrays; // of the inputs, and then of the results
    Claim *claims;
    bool *donate;
} Run;

// ---- Arenas ------------------------------------------------------------------------------------

// JAX keeps thousands of executables, so only a small arena stays with its own. The others share
// one, which is kept between runs unless it is very large.
enum { LARGEST_OWN_ARENA = 64 << 10, LARGEST_SPARE_ARENA = 512 << 20 };

static int64_t arena_size(const tenon_buffer *arena) {
    return arena ? tenon_buffer_shape(arena).dims[0] : 0;
}

static Error *borrow_arena(const Executable *executable, tenon_buffer **out_arena) {
    int64_t bytes = (int64_t)tenon_executable_plan(executable->compiled)->arena_bytes;
    if (bytes <= LARGEST_OWN_ARENA)
        return NULL;
    Client *client = executable->client;
    *out_arena = atomic_exchange(&client->spare_arena, NULL);
    if (arena_size(*out_arena) >= bytes)
        return NULL;
    tenon_buffer_release(*out_arena);
    tenon_error error;
    if (tenon_buffer_create(client->device, (tenon_shape){TENON_U8, 1, &bytes}, NULL, out_arena,
                            &error) == TENON_OK)
        return NULL;
    return error_new(CODE_RESOURCE_EXHAUSTED, "there is no room for the temporaries of %.200s: %s",
                     tenon_program_name(executable->program), error.message);
}

static void return_arena(Client *client, tenon_buffer *arena) {
    if (arena && arena_size(arena) <= LARGEST_SPARE_ARENA)
        arena = atomic_exchange(&client->spare_arena, arena);
    tenon_buffer_release(arena);
}

// ---- Inputs ------------------------------------------------------------------------------------

static bool is_donated(const Run *run, int input) {
    if (tenon_program_parameter(run->executable->program, input)->donation == TENON_KEPT)
        return false;
    for (size_t i = 0; i < run->options->kept_inputs.count; i++)
        if (run->options->kept_inputs.at[i] == input)
            return false;
    return true;
}

static Error *require_passed_once(const Run *run, int input) {
    for (int other = 0; other < run->input_count; other++)
        if (other != input && run->inputs[other] == run->inputs[input])
            return error_new(CODE_INVALID_ARGUMENT,
                             "argument %d is donated, but the same array is argument %d too", input,
                             other);
    return NULL;
}

// An array whose memory others still read is deleted like any donated one, but is not written.
static Error *take_inputs(Run *run) {
    for (; run->held_count < run->input_count; run->held_count++)
        TRY(buffer_hold(run->inputs[run->held_count]));
    for (int i = 0; i < run->input_count; i++) {
        run->arrays[i] = run->inputs[i]->array;
        if (!is_donated(run, i))
            continue;
        run->claims[i] = buffer_claim(run->inputs[i]);
        run->donate[i] = run->claims[i] == CLAIM_SOLE;
        if (!run->donate[i])
            TRY(require_passed_once(run, i));
    }
    return NULL;
}

// A run that fails leaves the caller those inputs that it has not begun to overwrite.
static void let_go_of_inputs(const Run *run, bool has_failed) {
    for (int i = 0; i < run->held_count; i++) {
        if (has_failed && run->claims[i] != CLAIM_NONE && !tenon_buffer_is_donated(run->arrays[i]))
            buffer_restore(run->inputs[i]);
        buffer_let_go(run->inputs[i]);
    }
}

// ---- The run -----------------------------------------------------------------------------------

static Error *start(const Run *run, tenon_event **out_event) {
    Channels channels = {run->options};
    tenon_callbacks callbacks = callbacks_of(&channels);
    tenon_call call = {sizeof call,
                       run->input_count,
                       run->arrays,
                       run->result_count,
                       run->arrays + run->input_count,
                       run->donate,
                       .callbacks = &callbacks};
    TRY(borrow_arena(run->executable, &call.arena));
    tenon_error error;
    tenon_status status = tenon_start(run->executable->compiled, &call, out_event, &error);
    return_arena(run->executable->client, call.arena);
    return channels.error ? channels.error : error_if(status, &error);
}

static Error *perform(Run *run, Event **out_done) {
    Client *client = run->executable->client;
    for (int i = 0; i < run->result_count; i++) {
        const tenon_port *port = tenon_program_result(run->executable->program, i);
        if (!(run->results[i] = buffer_create(client, port->shape)))
            return error_no_memory();
    }
    TRY(take_inputs(run));
    tenon_event *started = NULL;
    TRY(start(run, &started));
    Error *error = watch(&client->watcher, started, out_done);
    for (int i = 0; i < run->result_count; i++) {
        run->results[i]->array = run->arrays[run->input_count + i];
        run->results[i]->ready = event_retain(*out_done);
    }
    return error;
}

static Error *check_arguments(const RunArgs *args) {
    const Executable *executable = args->executable;
    if (executable->is_deleted)
        return error_new(CODE_FAILED_PRECONDITION, "this executable has been deleted");
    if (args->device_count != 1)
        return error_new(CODE_INVALID_ARGUMENT, "a program runs on one device, not on %zu",
                         args->device_count);
    if (args->input_count != executable->parameters.count)
        return error_new(CODE_INVALID_ARGUMENT, "%.200s takes %zu arguments, and was given %zu",
                         tenon_program_name(executable->program), executable->parameters.count,
                         args->input_count);
    return NULL;
}

Error *executable_run(RunArgs *args) {
    static const RunOptions no_options;
    TRY(check_arguments(args));
    Run run = {args->executable,
               args->options ? args->options : &no_options,
               (int)args->input_count,
               (int)args->executable->results.count,
               .inputs = args->input_count > 0 ? args->inputs[0] : NULL,
               .results = args->results[0]};
    // One block serves the three lists, with an entry to spare so that it is never empty.
    size_t room = (size_t)run.input_count + run.result_count + 1;
    if (!(run.arrays = calloc(room, sizeof *run.arrays + sizeof *run.claims + sizeof *run.donate)))
        return error_no_memory();
    run.claims = (Claim *)(run.arrays + room);
    run.donate = (bool *)(run.claims + room);
    for (int i = 0; i < run.result_count; i++)
        run.results[i] = NULL;

    Event *done = NULL;
    Error *error = perform(&run, &done);
    let_go_of_inputs(&run, error != NULL);
    for (int i = 0; error && i < run.result_count; i++) {
        buffer_release(run.results[i]);
        run.results[i] = NULL;
    }
    if (!error && args->done)
        args->done[0] = event_retain(done);
    event_release(done);
    free(run.arrays);
    return error;
}
