// Carries out recipes.

#include "gpu/build.h"

typedef struct Launch {
    tenon_backend *backend;
    tenon_stream *stream;
    const Recipe *recipe;
    const tenon_launch *given;
    const tenon_address *workspaces;
} Launch;

static const Workspace *workspace_at(const Launch *launch, int place) {
    return &launch->recipe->workspaces[place - launch->recipe->slot_count];
}

static uint64_t address_of(const Launch *launch, int place) {
    if (place < launch->recipe->slot_count)
        return flat_address(launch->given->slots[place]);
    if (launch->workspaces)
        return flat_address(launch->workspaces[place - launch->recipe->slot_count]);
    const Workspace *workspace = workspace_at(launch, place);
    return flat_address(workspace->is_scratch ? launch->given->scratch : launch->given->temp) +
           workspace->offset;
}

static tenon_status run_function(const Launch *launch, const Action *action, tenon_error *error) {
    uint64_t arguments[MAX_ARGUMENTS];
    for (int i = 0; i < action->place_count; i++)
        arguments[i] = address_of(launch, action->places[i]);
    return DRIVE(error, launch, launch->stream->handle, action->function->handle, action->blocks,
                 action->threads, arguments, action->place_count);
}

static int64_t offset_bytes(const Problem *problem, int array) {
    if (problem->kind != GEMM_LIBRARY || array == WORKSPACE)
        return 0;
    const GemmProblem *gemm = &problem->gemm;
    return gemm->matrices[array].offset *
           size_of(array == ARRAY_C ? gemm->result_type : gemm->operand_type);
}

static tenon_status call_library(const Launch *launch, const Action *action, tenon_error *error) {
    const Problem *problem = action->call->problem;
    void *addresses[ADDRESS_COUNT] = {0};
    for (int i = 0; i < action->place_count; i++)
        addresses[i] =
            device_pointer(address_of(launch, action->places[i]) + offset_bytes(problem, i));
    OpenLibrary *open = &launch->backend->libraries[problem->kind];
    pthread_mutex_lock(&open->lock);
    tenon_status status = vendor->libraries[problem->kind]->run(
        open->handle, problem, &action->call->algorithm, launch->stream->handle, addresses, error);
    pthread_mutex_unlock(&open->lock);
    return status;
}

static tenon_status run_action(const Launch *launch, const Action *action, tenon_error *error) {
    if (action->kind == RUN_FUNCTION)
        return run_function(launch, action, error);
    if (action->kind == CALL_LIBRARY)
        return call_library(launch, action, error);
    return DRIVE(error, fill, launch->stream->handle, address_of(launch, action->places[0]), 0,
                 action->bytes);
}

tenon_status run_recipe(tenon_backend *backend, tenon_stream *stream, const Recipe *recipe,
                        const tenon_launch *launch, const tenon_address *workspaces,
                        tenon_error *error) {
    TRY(enter(backend, error));
    Launch state = {backend, stream, recipe, launch, workspaces};
    for (int i = 0; i < recipe->action_count; i++)
        TRY(run_action(&state, &recipe->actions[i], error));
    return TENON_OK;
}
