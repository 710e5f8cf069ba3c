// A device as unlike the host as the ABI allows, to keep the core from assuming too much.
//
// Its memory is named by small numbers and holds scrambled bytes. Each array has a header, and is
// padded. Its streams do nothing until someone waits for them, so a missing wait gives a wrong
// answer. Device 0 declines several operations; device 1 takes whole programs. It serves one
// thread at a time.

#include <stdlib.h>
#include <string.h>

#include "interp/interp.h"

enum {
    ALIGNMENT = 256,
    HEADER = 16,
    SCRAMBLE = 0x5a,
    MAX_BLOCKS = 1024,
    STREAMS = 5,
    MEMORY_BYTES = 64 << 20
};

typedef enum WorkKind { WRITE, COPY, LAUNCH, WAIT } WorkKind;

struct tenon_fence {
    tenon_stream *stream;
    long position;
};

typedef struct Work {
    struct Work *next;
    WorkKind kind;
    tenon_address to, from;
    size_t bytes;
    const tenon_region *region;
    tenon_fence fence;
    tenon_address payload[]; // a launch's slots, or a write's bytes
} Work;

struct tenon_stream {
    Work *first, *last;
    long given, done;
};

struct tenon_backend {
    bool takes_programs;
    char *blocks[MAX_BLOCKS];
    size_t sizes[MAX_BLOCKS];
    tenon_stream streams[STREAMS];
    int next_stream;
    tenon_error fault; // the first, which sticks
};

static const tenon_host *core;

// ---- Memory ------------------------------------------------------------------------------------

static size_t padded(size_t bytes) {
    return bytes ? (size_t)round_up((int64_t)bytes + HEADER, 96) : 0;
}

static size_t array_bytes(tenon_backend *backend, tenon_shape shape) {
    return padded(tenon_shape_bytes(shape));
}

// Moves an array between the host and the device. A write fills its padding too.
static void transfer(tenon_backend *backend, tenon_address address, char *host, size_t bytes,
                     bool writes) {
    if (bytes == 0)
        return;
    if (address.memory >= MAX_BLOCKS || !backend->blocks[address.memory] ||
        address.offset % ALIGNMENT != 0 ||
        address.offset + padded(bytes) > backend->sizes[address.memory]) {
        plugin_fail(&backend->fault, TENON_DEVICE_FAILED,
                    "an address is freed, misaligned or out of bounds");
        return;
    }
    char *array = backend->blocks[address.memory] + address.offset;
    if (writes)
        memset(array, 0xee, padded(bytes));
    for (size_t i = 0; i < bytes; i++)
        *(writes ? &array[HEADER + i] : &host[i]) =
            (char)((writes ? host[i] : array[HEADER + i]) ^ SCRAMBLE);
}

static tenon_status allocate(tenon_backend *backend, size_t bytes, uint64_t *out_memory,
                             tenon_error *error) {
    for (int i = 1; i < MAX_BLOCKS; i++) {
        if (backend->blocks[i])
            continue;
        backend->blocks[i] = malloc(bytes);
        if (!backend->blocks[i])
            return fail_for_memory(error);
        memset(backend->blocks[i], 0xcd, bytes);
        backend->sizes[i] = bytes;
        *out_memory = i;
        return TENON_OK;
    }
    return plugin_fail(error, TENON_OUT_OF_MEMORY, "all blocks are in use");
}

static void release(tenon_backend *backend, uint64_t memory) {
    free(backend->blocks[memory]);
    backend->blocks[memory] = NULL;
}

// ---- Streams -----------------------------------------------------------------------------------

static void run_region(tenon_backend *backend, const Work *work) {
    const tenon_graph *graph = work->region->graph;
    int count = work->region->slot_count;
    char **slots = calloc(count + 1, sizeof *slots);
    for (int pass = 0; pass < 2; pass++) {
        for (int i = 0; i < count; i++) {
            bool is_result = i >= graph->parameter_count;
            size_t bytes = tenon_shape_bytes(
                (is_result ? graph->results[i - graph->parameter_count] : graph->parameters[i])
                    ->shape);
            slots[i] = slots[i] ? slots[i] : calloc(bytes + 1, 1);
            if (is_result == pass)
                transfer(backend, work->payload[i], slots[i], bytes, is_result);
        }
        if (pass == 0)
            interpret(core, graph, slots, &backend->fault);
    }
    for (int i = 0; i < count; i++)
        free(slots[i]);
    free(slots);
}

static void reach(tenon_backend *backend, tenon_fence fence) {
    while (fence.stream && fence.stream->done < fence.position) {
        Work *work = fence.stream->first;
        if (work->kind == WAIT)
            reach(backend, work->fence);
        if (work->kind == LAUNCH)
            run_region(backend, work);
        if (work->kind == COPY)
            transfer(backend, work->from, (char *)work->payload, work->bytes, false);
        if (work->kind == COPY || work->kind == WRITE)
            transfer(backend, work->to, (char *)work->payload, work->bytes, true);
        fence.stream->first = work->next;
        fence.stream->done++;
        free(work);
    }
}

static tenon_status enqueue(tenon_stream *stream, Work work, const void *payload) {
    Work *queued = malloc(sizeof work + work.bytes);
    *queued = work;
    if (payload)
        memcpy(queued->payload, payload, work.bytes);
    *(stream->first ? &stream->last->next : &stream->first) = queued;
    stream->last = queued;
    stream->given++;
    return TENON_OK;
}

static tenon_status report(const tenon_backend *backend, tenon_error *error) {
    if (backend->fault.status != TENON_OK)
        *error = backend->fault;
    return backend->fault.status;
}

// In turn, so that one use and the next are never on the same stream.
static tenon_status borrow_stream(tenon_backend *backend, tenon_priority priority,
                                  tenon_stream **out_stream, tenon_error *error) {
    *out_stream = &backend->streams[backend->next_stream++ % STREAMS];
    return TENON_OK;
}

static void return_stream(tenon_backend *backend, tenon_stream *stream) {
}

static tenon_status create_fence(tenon_backend *backend, tenon_fence **out_fence,
                                 tenon_error *error) {
    *out_fence = calloc(1, sizeof **out_fence);
    return TENON_OK;
}

static void release_fence(tenon_backend *backend, tenon_fence *fence) {
    free(fence);
}

static tenon_status record(tenon_backend *backend, tenon_stream *stream, tenon_fence *fence,
                           tenon_error *error) {
    *fence = (tenon_fence){stream, stream->given};
    return TENON_OK;
}

static tenon_status wait_for(tenon_backend *backend, tenon_stream *stream, tenon_fence *fence,
                             tenon_error *error) {
    if (stream)
        return enqueue(stream, (Work){.kind = WAIT, .fence = *fence}, NULL);
    reach(backend, *fence);
    return report(backend, error);
}

static tenon_status drain(tenon_backend *backend, tenon_stream *stream, tenon_error *error) {
    return wait_for(backend, NULL, &(tenon_fence){stream, stream->given}, error);
}

// ---- Work --------------------------------------------------------------------------------------

static tenon_status upload(tenon_backend *backend, tenon_stream *stream, tenon_address to,
                           const void *from, tenon_shape shape, tenon_error *error) {
    return enqueue(stream, (Work){.kind = WRITE, .to = to, .bytes = tenon_shape_bytes(shape)},
                   from);
}

static tenon_status download(tenon_backend *backend, tenon_stream *stream, void *to,
                             tenon_address from, tenon_shape shape, tenon_error *error) {
    reach(backend, (tenon_fence){stream, stream->given});
    transfer(backend, from, to, tenon_shape_bytes(shape), false);
    return report(backend, error);
}

static tenon_status copy(tenon_backend *backend, tenon_stream *stream, tenon_address to,
                         tenon_address from, tenon_shape shape, tenon_error *error) {
    return enqueue(stream,
                   (Work){.kind = COPY, .to = to, .from = from, .bytes = tenon_shape_bytes(shape)},
                   NULL);
}

static tenon_support supports(tenon_backend *backend, const tenon_region *region) {
    if (!region->graph || !interpreter_knows(region->graph))
        return TENON_DECLINED;
    if (backend->takes_programs)
        return TENON_ACCEPTED;
    tenon_op op = region->graph->nodes[0]->op;
    bool declines = op == TENON_OP_DOT || op == TENON_OP_SORT || op == TENON_OP_MAP ||
                    op == TENON_OP_UPDATE_SLICE || op == TENON_OP_SELECT_AND_SCATTER ||
                    op == TENON_OP_REDUCE_PRECISION || op == TENON_OP_REDUCE_PREFIX;
    return declines ? TENON_DECLINED : TENON_ACCEPTED;
}

static tenon_status compile(tenon_backend *backend, const tenon_region *region,
                            tenon_kernel_info *info, tenon_error *error) {
    info->kernel = (tenon_kernel *)region;
    return TENON_OK;
}

static void release_kernel(tenon_backend *backend, tenon_kernel *kernel) {
}

static tenon_status launch(tenon_backend *backend, tenon_stream *stream, const tenon_kernel *kernel,
                           const tenon_launch *arguments, tenon_error *error) {
    const tenon_region *region = (const tenon_region *)kernel;
    return enqueue(stream,
                   (Work){.kind = LAUNCH,
                          .region = region,
                          .bytes = region->slot_count * sizeof(tenon_address)},
                   arguments->slots);
}

// ---- The device --------------------------------------------------------------------------------

static tenon_status count_devices(int32_t *out_count, tenon_error *error) {
    *out_count = 2;
    return TENON_OK;
}

static tenon_status open_device(int32_t index, tenon_backend **out_backend, tenon_device_info *info,
                                tenon_error *error) {
    *out_backend = calloc(1, sizeof **out_backend);
    info->takes_programs = (*out_backend)->takes_programs = index == 1;
    info->alignment = ALIGNMENT;
    info->memory_bytes = MEMORY_BYTES;
    info->streams = 3;
    info->max_fork_bytes = MEMORY_BYTES / 64;
    snprintf(info->description, sizeof info->description, "for tests");
    return TENON_OK;
}

// Work is left only if it is a wait that nothing came after.
static void close_device(tenon_backend *backend) {
    for (tenon_stream *stream = backend->streams; stream < backend->streams + STREAMS; stream++)
        reach(backend, (tenon_fence){stream, stream->given});
    free(backend);
}

const tenon_plugin *tenon_plugin_entry(const tenon_host *host) {
    static const tenon_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = 1,
        .count_devices = count_devices,
        .open_device = open_device,
        .close_device = close_device,
        .allocate = allocate,
        .release = release,
        .upload = upload,
        .download = download,
        .copy = copy,
        .supports = supports,
        .compile = compile,
        .release_kernel = release_kernel,
        .launch = launch,
        .array_bytes = array_bytes,
        .borrow_stream = borrow_stream,
        .return_stream = return_stream,
        .create_fence = create_fence,
        .release_fence = release_fence,
        .record = record,
        .wait = wait_for,
        .drain = drain,
    };
    core = host;
    return &plugin;
}
