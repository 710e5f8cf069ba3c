// A plugin with one fault, which the build chooses.

#include "sdk/common.h"

enum {
    NO_ENTRY,
    MISSING_SYMBOL,
    TOO_NEW,
    WRONG_VERSION,
    NO_SIZE,
    CUT_TABLE,
    MISSING_FUNCTION,
    HALF_OF_STREAMS,
    NO_DRIVER
};
static const int fault = FAULT;

static tenon_status count_devices(int32_t *out_count, tenon_error *error) {
    return plugin_fail(error, TENON_DEVICE_FAILED, "libdriver.so.1 is not installed");
}

void absent_function(void);

// Stands for every function that the core must find, but has no cause to call.
static void never_called(void) {
    __builtin_trap();
}

#define UNUSED(member) .member = (__typeof__(plugin.member))never_called

const tenon_plugin *tenon_plugin_entry(const tenon_host *host) {
    static tenon_plugin plugin = {
        .size = sizeof plugin,
        .abi_version = 1,
        .count_devices = count_devices,
        UNUSED(open_device),
        UNUSED(close_device),
        UNUSED(allocate),
        UNUSED(release),
        UNUSED(upload),
        UNUSED(download),
        UNUSED(copy),
        UNUSED(supports),
        UNUSED(compile),
        UNUSED(release_kernel),
        UNUSED(launch),
    };
#ifdef CALLS_ABSENT_FUNCTION
    absent_function();
#endif
    if (fault == NO_SIZE)
        plugin.size = 0;
    if (fault == CUT_TABLE)
        plugin.size = offsetof(tenon_plugin, launch);
    if (fault == HALF_OF_STREAMS)
        plugin.drain = (__typeof__(plugin.drain))never_called;
    if (fault == WRONG_VERSION)
        plugin.abi_version = 77;
    if (fault == MISSING_FUNCTION)
        plugin.download = NULL;
    return fault == TOO_NEW ? NULL : &plugin;
}
