// The two layouts of hipDeviceProp_t. No one header has both, so they are given as offsets.

#include <stdio.h>
#include <string.h>

#include "machine/machine.h"

enum { NAME_BYTES = 256, UNSIMULATED = 0xa5 };

typedef struct Layout {
    size_t bytes;
    size_t memory, shared_memory, warp_size, max_threads, max_block, max_grid, major, minor;
    size_t multiprocessors, l2_bytes, target;
} Layout;

static const SimApi api = {SIM_HIP, NULL};

static SimStatus get_properties(char *out, int device, const Layout *layout) {
    SimProperties properties;
    TRY(sim_device_properties(device, &properties));
    REQUIRE(out, "the result's pointer is null");
    size_t shared_bytes = properties.shared_bytes;
    memset(out, UNSIMULATED, layout->bytes);
    snprintf(out, NAME_BYTES, "%s", properties.name);
    snprintf(out + layout->target, NAME_BYTES, "%s", properties.target);
#define PUT(field, value) memcpy(out + layout->field, &(value), sizeof(value))
    PUT(memory, properties.memory_bytes);
    PUT(shared_memory, shared_bytes);
    PUT(warp_size, properties.warp_size);
    PUT(max_threads, properties.max_threads);
    PUT(max_block, properties.max_block);
    PUT(max_grid, properties.max_grid);
    PUT(major, properties.major);
    PUT(minor, properties.minor);
    PUT(multiprocessors, properties.multiprocessors);
    PUT(l2_bytes, properties.l2_bytes);
#undef PUT
    return SIM_OK;
}

int hipGetDeviceProperties(void *properties, int device);

int hipGetDeviceProperties(void *properties, int device) {
    static const Layout layout = {.bytes = 792,
                                  .memory = 256,
                                  .shared_memory = 264,
                                  .warp_size = 276,
                                  .max_threads = 280,
                                  .max_block = 284,
                                  .max_grid = 296,
                                  .major = 328,
                                  .minor = 332,
                                  .multiprocessors = 336,
                                  .l2_bytes = 340,
                                  .target = 396};
    return SIM_CALL(SIM_NEEDS_DRIVER, get_properties(properties, device, &layout));
}

#if VERSION >= 6
int hipGetDevicePropertiesR0600(void *properties, int device);

int hipGetDevicePropertiesR0600(void *properties, int device) {
    static const Layout layout = {.bytes = 1472,
                                  .memory = 288,
                                  .shared_memory = 296,
                                  .warp_size = 308,
                                  .max_threads = 320,
                                  .max_block = 324,
                                  .max_grid = 336,
                                  .major = 360,
                                  .minor = 364,
                                  .multiprocessors = 388,
                                  .l2_bytes = 616,
                                  .target = 1160};
    return SIM_CALL(SIM_NEEDS_DRIVER, get_properties(properties, device, &layout));
}
#endif
