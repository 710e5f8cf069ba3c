// Executables, and the contexts that runs borrow from them.

#ifndef TENON_RUNTIME_EXECUTABLE_H
#define TENON_RUNTIME_EXECUTABLE_H

#include "memory/plan.h"
#include "runtime/buffer.h"

// What one run needs to itself. Work on its stream is in order, so it can be lent again at once.
typedef struct Context {
    struct Context *next;
    tenon_stream *stream;
    tenon_event *last_run;
    bool has_arena;
    uint64_t arena;
    void *staging;

    // For the run at hand.
    uint64_t arena_in_use;
    tenon_buffer **results;
    tenon_address *addresses; // of every step's slots
} Context;

struct tenon_executable {
    Arena arena;
    tenon_device *device;
    tenon_program *program; // which owns the constants and attributes; NULL for a fallback's
    const Module *module;
    tenon_options options;
    Target target;
    Plan *plan;
    tenon_plan summary;
    size_t staging_bytes; // of the largest array that passes through the host to a fallback
    tenon_buffer *constants;

    pthread_mutex_t lock;
    Context *spare_contexts;
};

// context.c
tenon_status context_borrow(tenon_executable *executable, Context **out_context,
                            tenon_error *error);
void context_return(tenon_executable *executable, Context *context, bool failed);
tenon_status context_find_arena(const tenon_executable *executable, Context *context,
                                const tenon_call *call, tenon_error *error);
// Sets where everything is for one call, whose results are in context->results.
void context_bind(const tenon_executable *executable, Context *context, const tenon_call *call);
void release_contexts(tenon_executable *executable);

// call.c
// Whether the call gives up, or lets be changed, the input that the result aliases.
bool result_takes_input(const tenon_executable *executable, const tenon_call *call, int result);
tenon_status check_call(const tenon_executable *executable, const tenon_call *call,
                        tenon_error *error);

// execute.c
tenon_status execute(const tenon_executable *executable, Context *context, tenon_error *error);

#endif
