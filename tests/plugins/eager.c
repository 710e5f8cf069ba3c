// A device that claims every type and operation, so that the passes leave them as they are. It is
// for looking at dumps, and cannot launch.

#include "sdk/common.h"

const tenon_plugin *interp_plugin_entry(const tenon_host *host);

static const tenon_plugin *interp;

static tenon_status open_device(int32_t index, tenon_backend **out_backend, tenon_device_info *info,
                                tenon_error *error) {
    TRY(interp->open_device(index, out_backend, info, error));
    info->types = UINT64_MAX;
    return TENON_OK;
}

static tenon_support supports(tenon_backend *backend, const tenon_region *region) {
    return TENON_ACCEPTED;
}

static tenon_status compile(tenon_backend *backend, const tenon_region *region,
                            tenon_kernel_info *info, tenon_error *error) {
    return TENON_OK;
}

static void release_kernel(tenon_backend *backend, tenon_kernel *kernel) {
}

static tenon_status launch(tenon_backend *backend, tenon_stream *stream, const tenon_kernel *kernel,
                           const tenon_launch *arguments, tenon_error *error) {
    return plugin_fail(error, TENON_UNSUPPORTED, "this device only compiles");
}

const tenon_plugin *tenon_plugin_entry(const tenon_host *host) {
    static tenon_plugin plugin;
    interp = interp_plugin_entry(host);
    plugin = *interp;
    plugin.open_device = open_device;
    plugin.supports = supports;
    plugin.compile = compile;
    plugin.release_kernel = release_kernel;
    plugin.launch = launch;
    return &plugin;
}
