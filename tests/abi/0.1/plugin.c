// A plugin as it was written for release 0.1, which must never need a change. It runs sums and
// products of f32, and leaves the rest to the fallback device.

#include <stdlib.h>
#include <string.h>

#include "tenon/plugin.h"

struct tenon_backend {
    size_t used;
    _Alignas(TENON_ARENA_ALIGNMENT) char memory[1 << 16];
};

struct tenon_kernel {
    const tenon_node *node;
};

static const tenon_host *core;

static tenon_status out_of_memory(tenon_error *error) {
    *error = (tenon_error){TENON_OUT_OF_MEMORY, "the frozen device is full"};
    return error->status;
}

static tenon_status count_devices(int32_t *out_count, tenon_error *error) {
    *out_count = 1;
    return TENON_OK;
}

static tenon_status open_device(int32_t index, tenon_backend **out_backend, tenon_device_info *info,
                                tenon_error *error) {
    static tenon_backend only;
    *info = (tenon_device_info){sizeof *info, "built for 0.1", .memory_bytes = sizeof only.memory};
    *out_backend = &only;
    return TENON_OK;
}

static void close_device(tenon_backend *backend) {
    backend->used = 0;
}

// A handle is a place in the memory, counted from 1. Nothing is used twice.
static tenon_status allocate(tenon_backend *backend, size_t bytes, uint64_t *out_memory,
                             tenon_error *error) {
    size_t room = (bytes / TENON_ARENA_ALIGNMENT + 1) * TENON_ARENA_ALIGNMENT;
    if (room > sizeof backend->memory - backend->used)
        return out_of_memory(error);
    *out_memory = backend->used + 1;
    backend->used += room;
    return TENON_OK;
}

static void release(tenon_backend *backend, uint64_t memory) {
}

static void *at(tenon_backend *backend, tenon_address address) {
    return &backend->memory[address.memory - 1 + address.offset];
}

static tenon_status upload(tenon_backend *device, tenon_stream *stream, tenon_address to,
                           const void *from, tenon_shape shape, tenon_error *error) {
    memmove(at(device, to), from, tenon_shape_bytes(shape));
    return TENON_OK;
}

static tenon_status download(tenon_backend *device, tenon_stream *stream, void *to,
                             tenon_address from, tenon_shape shape, tenon_error *error) {
    memmove(to, at(device, from), tenon_shape_bytes(shape));
    return TENON_OK;
}

static tenon_status copy(tenon_backend *device, tenon_stream *stream, tenon_address to,
                         tenon_address from, tenon_shape shape, tenon_error *error) {
    return upload(device, stream, to, at(device, from), shape, error);
}

static tenon_support supports(tenon_backend *backend, const tenon_region *region) {
    const tenon_node *node = region->graph->nodes[0];
    bool is_known = node->op == TENON_OP_ADD || node->op == TENON_OP_MULTIPLY;
    return is_known && node->results[0]->shape.type == TENON_F32 ? TENON_ACCEPTED : TENON_DECLINED;
}

static tenon_status compile(tenon_backend *backend, const tenon_region *region,
                            tenon_kernel_info *info, tenon_error *error) {
    static const char *const warnings[] = {"this kernel is frozen"};
    tenon_kernel *kernel = malloc(sizeof *kernel);
    if (!kernel)
        return out_of_memory(error);
    kernel->node = region->graph->nodes[0];
    *info = (tenon_kernel_info){sizeof *info, kernel, .warning_count = 1, .warnings = warnings};
    return TENON_OK;
}

static void release_kernel(tenon_backend *backend, tenon_kernel *kernel) {
    free(kernel);
}

static tenon_status launch(tenon_backend *backend, tenon_stream *stream, const tenon_kernel *kernel,
                           const tenon_launch *arguments, tenon_error *error) {
    const float *left = at(backend, arguments->slots[0]);
    const float *right = at(backend, arguments->slots[1]);
    float *result = at(backend, arguments->slots[2]);
    for (int64_t i = 0; i < tenon_shape_elements(kernel->node->results[0]->shape); i++) {
        double a = core->element_get(TENON_F32, &left[i]);
        double b = core->element_get(TENON_F32, &right[i]);
        core->element_set(TENON_F32, &result[i], kernel->node->op == TENON_OP_ADD ? a + b : a * b);
    }
    return TENON_OK;
}

const tenon_plugin *tenon_plugin_entry(const tenon_host *host) {
    static const tenon_plugin table = {
        sizeof table, TENON_ABI_VERSION, count_devices,  open_device, close_device,
        allocate,     release,           upload,         download,    copy,
        supports,     compile,           release_kernel, launch,      .version = TENON_VERSION,
    };
    core = host;
    return TENON_HAS(host, element_set) ? &table : NULL;
}
