// The reference interpreter as a plugin. It takes any one operation, and compiles nothing.

#include <stdlib.h>

#include "interp/interp.h"
#include "sdk/host_memory.h"

static const tenon_host *_Atomic core;

static tenon_status count_devices(int32_t *out_count, tenon_error *error) {
    *out_count = 1;
    return TENON_OK;
}

static tenon_status open_device(int32_t index, tenon_backend **out_backend, tenon_device_info *info,
                                tenon_error *error) {
    snprintf(info->description, sizeof info->description, "reference interpreter");
    info->memory_bytes = host_memory_bytes();
    for (tenon_type type = TENON_PRED; tenon_type_describe(type)->name; type++)
        info->types |= TENON_TYPE_BIT(type);
    *out_backend = NULL;
    return TENON_OK;
}

static void close_device(tenon_backend *backend) {
}

static tenon_support supports(tenon_backend *backend, const tenon_region *region) {
    return region->graph && interpreter_knows(region->graph) ? TENON_ACCEPTED : TENON_DECLINED;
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
    char **slots = calloc(region->slot_count + 1, sizeof *slots);
    if (!slots)
        return fail_for_memory(error);
    for (int i = 0; i < region->slot_count; i++)
        slots[i] = host_pointer(arguments->slots[i]);
    tenon_status status = interpret(core, region->graph, slots, error);
    free(slots);
    return status;
}

const tenon_plugin *tenon_plugin_entry(const tenon_host *host) {
    static const tenon_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = 1,
        .version = TENON_VERSION,
        .count_devices = count_devices,
        .open_device = open_device,
        .close_device = close_device,
        .allocate = host_allocate,
        .release = host_release,
        .upload = host_upload,
        .download = host_download,
        .copy = host_copy,
        .supports = supports,
        .compile = compile,
        .release_kernel = release_kernel,
        .launch = launch,
        .import = host_import,
        .expose = host_expose,
    };
    core = host;
    return &plugin;
}
