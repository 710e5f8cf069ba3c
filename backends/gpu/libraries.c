// Opens the vendors' libraries, and asks them for algorithms.

#include "gpu/build.h"

static tenon_status open_library(tenon_backend *backend, LibraryKind kind, tenon_error *error) {
    OpenLibrary *open = &backend->libraries[kind];
    if (!open->is_loaded)
        TRY(vendor->libraries[kind]->load(&open->version, error));
    open->is_loaded = true;
    void *handle = open->handle;
    if (!handle && is_present(backend))
        TRY(vendor->libraries[kind]->open(&handle, error));
    open->handle = handle;
    return TENON_OK;
}

static tenon_status list_algorithms(tenon_backend *backend, Problem *problem,
                                    Algorithms *algorithms, tenon_error *error) {
    const Library *library = vendor->libraries[problem->kind];
    if (library->describe)
        TRY(library->describe(problem, error));
    if (is_present(backend))
        return library->list(backend->libraries[problem->kind].handle, problem, algorithms, error);
    algorithms->count = 1;
    snprintf(algorithms->at[0].name, sizeof algorithms->at[0].name, "%s", library->name);
    return TENON_OK;
}

void ask_library(Build *build, Problem *problem, Algorithms *algorithms) {
    tenon_backend *backend = build->backend;
    const Library *library = vendor->libraries[problem->kind];
    if (library->forget)
        APPEND(&build->heap, build->problems, build->problem_count, problem);
    tenon_error error;
    pthread_mutex_lock(&backend->libraries[problem->kind].lock);
    tenon_status opened = open_library(backend, problem->kind, &error);
    tenon_status status =
        opened == TENON_OK ? list_algorithms(backend, problem, algorithms, &error) : opened;
    pthread_mutex_unlock(&backend->libraries[problem->kind].lock);
    if (status == TENON_OK)
        return;
    algorithms->count = 0;
    // A machine that only compiles need not have the libraries.
    if (opened != TENON_OK ? is_present(backend) : status != TENON_UNSUPPORTED)
        warnings_add(&build->warnings, "generated kernels stand in for %s: %s", library->name,
                     error.message);
}

tenon_status prepare_libraries(tenon_backend *backend, const Recipe *recipe, tenon_error *error) {
    for (int i = 0; i < recipe->action_count; i++) {
        LibraryCall *call = recipe->actions[i].call;
        if (!call || call->is_prepared || !vendor->libraries[call->problem->kind]->prepare)
            continue;
        OpenLibrary *open = &backend->libraries[call->problem->kind];
        pthread_mutex_lock(&open->lock);
        tenon_status status = vendor->libraries[call->problem->kind]->prepare(
            open->handle, call->problem, &call->algorithm, error);
        pthread_mutex_unlock(&open->lock);
        TRY(status);
        call->is_prepared = true;
    }
    return TENON_OK;
}
