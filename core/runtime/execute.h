// The executor: gives a plan's steps to the device.

#ifndef TENON_RUNTIME_EXECUTE_H
#define TENON_RUNTIME_EXECUTE_H

#include "runtime/context.h"

typedef struct Executor {
    const tenon_executable *executable;
    const tenon_plugin *plugin;
    tenon_backend *backend;
    Context *context;

    tenon_error *error;
    const tenon_call *call;
} Executor;

// execute.c
tenon_status execute(const tenon_executable *executable, Context *context, const tenon_call *call,
                     tenon_error *error);

// fallback.c
tenon_status run_fallback(const Executor *executor, const Step *step);

// transfer.c
tenon_status run_transfer(const Executor *executor, const Step *step);
// After a failure: ends the recvs that were begun.
void abandon_recvs(const Executor *executor);

// stretch.c
void find_stretches(tenon_executable *executable);
tenon_status run_stretch(const Executor *executor, const Stretch *stretch, int64_t times);
// Waits for the step and tells the caller, if the run is being profiled.
tenon_status report_step(const Executor *executor, const Step *step);
// Says in the error where a step failed. Returns `status`.
tenon_status blame_step(const Executor *executor, const Step *step, tenon_status status);

// replay.c. Does the stretch `unrolled` times over from a recording, if one can be had.
tenon_status replay_stretch(const Executor *executor, const Stretch *stretch, bool *out_done);
void release_recordings(const tenon_executable *executable, Context *context);
// stretch.c, for replay.c: the steps, one by one.
tenon_status launch_stretch(const Executor *executor, const Stretch *stretch);

static inline tenon_status check_stop(const Executor *executor) {
    const tenon_stop *stop = executor->call->stop;
    if (stop && __atomic_load_n(&stop->is_set, __ATOMIC_RELAXED))
        return error_set(executor->error, TENON_STOPPED, "the run was stopped");
    return TENON_OK;
}

static inline tenon_status download(const Executor *executor, void *to, tenon_address from,
                                    Shape shape) {
    return executor->plugin->download(executor->backend, executor->context->streams[0], to, from,
                                      shape, executor->error);
}

static inline const tenon_address *addresses_of(const Executor *executor, const Step *step) {
    return executor->context->addresses + step->first_address;
}

#endif
