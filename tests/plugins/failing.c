// The interpreter, but the call whose number is in FAILING_CALL fails, counting from its loading.
// With FAILING_SILENTLY, it gives no message.

#include <stdlib.h>

#include "sdk/common.h"

const tenon_plugin *interp_plugin_entry(const tenon_host *host);

static const tenon_plugin *inner;
static long calls_left;

static tenon_status take_turn(tenon_error *error) {
    if (calls_left-- != 0)
        return TENON_OK;
    return getenv("FAILING_SILENTLY")
               ? TENON_DEVICE_FAILED
               : plugin_fail(error, TENON_DEVICE_FAILED, "it fails as planned");
}

static tenon_status count_devices(int32_t *out_count, tenon_error *error) {
    TRY(take_turn(error));
    return inner->count_devices(out_count, error);
}

static tenon_status open_device(int32_t index, tenon_backend **out_backend, tenon_device_info *info,
                                tenon_error *error) {
    TRY(take_turn(error));
    return inner->open_device(index, out_backend, info, error);
}

static tenon_status allocate(tenon_backend *backend, size_t bytes, uint64_t *out_memory,
                             tenon_error *error) {
    TRY(take_turn(error));
    return inner->allocate(backend, bytes, out_memory, error);
}

static tenon_status upload(tenon_backend *backend, tenon_stream *stream, tenon_address to,
                           const void *from, tenon_shape shape, tenon_error *error) {
    TRY(take_turn(error));
    return inner->upload(backend, stream, to, from, shape, error);
}

static tenon_status download(tenon_backend *backend, tenon_stream *stream, void *to,
                             tenon_address from, tenon_shape shape, tenon_error *error) {
    TRY(take_turn(error));
    return inner->download(backend, stream, to, from, shape, error);
}

static tenon_status copy(tenon_backend *backend, tenon_stream *stream, tenon_address to,
                         tenon_address from, tenon_shape shape, tenon_error *error) {
    TRY(take_turn(error));
    return inner->copy(backend, stream, to, from, shape, error);
}

static tenon_status compile(tenon_backend *backend, const tenon_region *region,
                            tenon_kernel_info *info, tenon_error *error) {
    TRY(take_turn(error));
    return inner->compile(backend, region, info, error);
}

static tenon_status launch(tenon_backend *backend, tenon_stream *stream, const tenon_kernel *kernel,
                           const tenon_launch *arguments, tenon_error *error) {
    TRY(take_turn(error));
    return inner->launch(backend, stream, kernel, arguments, error);
}

const tenon_plugin *tenon_plugin_entry(const tenon_host *host) {
    static tenon_plugin plugin;
    const char *number = getenv("FAILING_CALL");
    calls_left = number ? strtol(number, NULL, 10) : -1;
    inner = interp_plugin_entry(host);
    plugin = *inner;
    plugin.count_devices = count_devices;
    plugin.open_device = open_device;
    plugin.allocate = allocate;
    plugin.upload = upload;
    plugin.download = download;
    plugin.copy = copy;
    plugin.compile = compile;
    plugin.launch = launch;
    return &plugin;
}
