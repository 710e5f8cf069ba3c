// The interpreter with one planted fault, which FAULT names, for tenon conform to find.

#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sdk/host_memory.h"

typedef enum Fault {
    OVERRUN,
    UNDERRUN,
    LAST_ELEMENT,
    WRITTEN_INPUT,
    UNWRITTEN_OUTPUT,
    WRONG_ROUNDING,
    NAN_HANDLING,
    SIGNED_ZERO,
    INACCURATE,
    PAST_A_WARP,
    IN_PLACE,
    CRASH,
    HANG,
    STREAM_RACE,
    LEAK,
    SHORT_COPY,
    SILENT_ERROR,
    ECHOED_VERSION,
} Fault;

static const Fault fault = FAULT;
static const tenon_plugin *sound;

// ---- Faults of one operation on f32 ------------------------------------------------------------

typedef struct Work {
    tenon_op op;
    int64_t count;
    float *first, *second, *out;
} Work;

static Work work_of(const tenon_kernel *kernel, const tenon_launch *arguments) {
    const tenon_graph *graph = ((const tenon_region *)kernel)->graph;
    tenon_shape shape = graph->results[0]->shape;
    if (graph->node_count != 1 || graph->parameter_count == 0 || shape.type != TENON_F32)
        return (Work){TENON_NO_OP};
    return (Work){graph->nodes[0]->op, tenon_shape_elements(shape),
                  (float *)host_pointer(arguments->slots[0]),
                  (float *)host_pointer(arguments->slots[graph->parameter_count - 1]),
                  (float *)host_pointer(arguments->slots[graph->parameter_count])};
}

static void spoil_element(Work work, int64_t i) {
    float *out = &work.out[i]; // NOLINT(clang-analyzer-deadcode.DeadStores): by other faults
    if (fault == WRONG_ROUNDING && work.op == TENON_OP_ROUND_EVEN)
        *out = roundf(work.first[i]);
    if (fault == NAN_HANDLING && work.op == TENON_OP_MINIMUM && isnan(*out))
        *out = fminf(work.first[i], work.second[i]);
    if (fault == SIGNED_ZERO && work.op == TENON_OP_NEGATE && *out == 0)
        *out = 0;
    if (fault == INACCURATE && work.op == TENON_OP_LOG)
        *out *= 1 + 0x1p-20f;
    if (fault == PAST_A_WARP && work.op == TENON_OP_REDUCE && i >= 32)
        *out = 0;
    if (fault == IN_PLACE && work.op == TENON_OP_ADD && work.out == work.first)
        *out += work.second[i];
}

static void spoil(Work work) {
    if (fault == OVERRUN && work.op == TENON_OP_SUBTRACT)
        work.out[work.count] = 0;
    if (fault == UNDERRUN && work.op == TENON_OP_TRANSPOSE)
        work.out[-1] = 0;
    if (fault == LAST_ELEMENT && work.op == TENON_OP_DIVIDE && work.count > 1)
        work.out[work.count - 1] = work.out[0];
    if (fault == WRITTEN_INPUT && work.op == TENON_OP_ABS)
        work.first[0] = 7;
    for (int64_t i = 0; i < work.count; i++)
        spoil_element(work, i);
}

// ---- Streams, on which copies wait until something needs them ----------------------------------

enum { MAX_WAITING = 64 };

typedef struct Copy {
    tenon_address to, from;
    size_t bytes;
} Copy;

struct tenon_stream {
    Copy waiting[MAX_WAITING];
    int count;
};

struct tenon_fence {
    char unused;
};

static tenon_status drain(tenon_backend *backend, tenon_stream *stream, tenon_error *error) {
    for (int i = 0; stream && i < stream->count; i++)
        memmove(host_pointer(stream->waiting[i].to), host_pointer(stream->waiting[i].from),
                stream->waiting[i].bytes);
    if (stream)
        stream->count = 0;
    return TENON_OK;
}

static tenon_status borrow_stream(tenon_backend *backend, tenon_priority priority,
                                  tenon_stream **out_stream, tenon_error *error) {
    *out_stream = calloc(1, sizeof **out_stream);
    return *out_stream ? TENON_OK : fail_for_memory(error);
}

static void return_stream(tenon_backend *backend, tenon_stream *stream) {
    drain(backend, stream, NULL);
    free(stream);
}

static tenon_status create_fence(tenon_backend *backend, tenon_fence **out_fence,
                                 tenon_error *error) {
    *out_fence = calloc(1, sizeof **out_fence);
    return *out_fence ? TENON_OK : fail_for_memory(error);
}

static void release_fence(tenon_backend *backend, tenon_fence *fence) {
    free(fence);
}

// The fault: it takes no note of what is still waiting, so there is nothing to wait for.
static tenon_status use_fence(tenon_backend *backend, tenon_stream *stream, tenon_fence *fence,
                              tenon_error *error) {
    return TENON_OK;
}

// ---- The table ---------------------------------------------------------------------------------

static tenon_status launch(tenon_backend *backend, tenon_stream *stream, const tenon_kernel *kernel,
                           const tenon_launch *arguments, tenon_error *error) {
    Work work = work_of(kernel, arguments);
    if (fault == CRASH && work.op == TENON_OP_SIN)
        raise(SIGKILL); // which no sanitizer catches
    while (fault == HANG && work.op == TENON_OP_COS)
        pause();
    if (fault == UNWRITTEN_OUTPUT && work.op == TENON_OP_SQRT && work.count == 1)
        return TENON_OK;
    drain(backend, stream, error);
    tenon_status status = sound->launch(backend, stream, kernel, arguments, error);
    spoil(work);
    return status;
}

static tenon_status copy(tenon_backend *backend, tenon_stream *stream, tenon_address to,
                         tenon_address from, tenon_shape shape, tenon_error *error) {
    size_t bytes = tenon_shape_bytes(shape);
    if (stream && stream->count < MAX_WAITING)
        stream->waiting[stream->count++] = (Copy){to, from, bytes};
    else
        memmove(host_pointer(to), host_pointer(from),
                fault == SHORT_COPY && bytes > 1 << 22 ? 1 << 22 : bytes);
    return TENON_OK;
}

static tenon_status upload(tenon_backend *backend, tenon_stream *stream, tenon_address to,
                           const void *from, tenon_shape shape, tenon_error *error) {
    drain(backend, stream, error);
    return sound->upload(backend, stream, to, from, shape, error);
}

static tenon_status download(tenon_backend *backend, tenon_stream *stream, void *to,
                             tenon_address from, tenon_shape shape, tenon_error *error) {
    drain(backend, stream, error);
    return sound->download(backend, stream, to, from, shape, error);
}

static tenon_status allocate(tenon_backend *backend, size_t bytes, uint64_t *out_memory,
                             tenon_error *error) {
    tenon_error unread;
    return sound->allocate(backend, bytes, out_memory, fault == SILENT_ERROR ? &unread : error);
}

static void release(tenon_backend *backend, uint64_t memory) {
    static atomic_int count;
    if (fault != LEAK || ++count % 8 != 0)
        sound->release(backend, memory);
}

static tenon_status open_device(int32_t index, tenon_backend **out_backend, tenon_device_info *info,
                                tenon_error *error) {
    tenon_status status = sound->open_device(index, out_backend, info, error);
    snprintf(info->description, sizeof info->description, "<img src=x> & \"planted\"");
    return status;
}

const tenon_plugin *interp_plugin_entry(const tenon_host *host);

const tenon_plugin *tenon_plugin_entry(const tenon_host *host) {
    static tenon_plugin plugin;
    sound = interp_plugin_entry(host);
    plugin = *sound;
    plugin.abi_version = fault == ECHOED_VERSION ? host->abi_version : sound->abi_version;
    plugin.open_device = open_device;
    plugin.allocate = allocate;
    plugin.release = release;
    plugin.upload = upload;
    plugin.download = download;
    plugin.copy = copy;
    plugin.launch = launch;
    if (fault == STREAM_RACE) {
        plugin.borrow_stream = borrow_stream;
        plugin.return_stream = return_stream;
        plugin.create_fence = create_fence;
        plugin.release_fence = release_fence;
        plugin.record = plugin.wait = use_fence;
        plugin.drain = drain;
    }
    return &plugin;
}
