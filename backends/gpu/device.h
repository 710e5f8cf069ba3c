// An open GPU, and the functions that make up the plugin's table.

#ifndef TENON_GPU_DEVICE_H
#define TENON_GPU_DEVICE_H

#include "gpu/vendor.h"
#include "sdk/block_cache.h"
#include "sdk/stream_pool.h"
#include "sdk/tuner.h"

// Each plugin has its own copy of the shared code, and so of these.
extern const Vendor *vendor;
extern const Driver *driver;
extern Rig plain_rig; // with only its host and its plugin set

// It is loaded when it is first wanted, since that can take seconds.
typedef struct OpenLibrary {
    pthread_mutex_t lock; // for its handle, too
    bool is_loaded;
    void *handle; // NULL on a target
    Version version;
} OpenLibrary;

struct tenon_backend {
    Gpu gpu;
    Version compiler_version;
    char model[256];
    BlockCache blocks;
    StreamPool streams;
    Tuner tuner;
    OpenLibrary libraries[LIBRARY_COUNT];
};

static inline bool is_present(const tenon_backend *backend) {
    return backend->gpu.index >= 0;
}

// Pinned memory that transfers pass through, in halves: the device works on one while the host
// works on the other.
typedef struct Staging {
    char *memory;  // NULL until it is first needed
    void *idle[2]; // events
    int half;
    size_t used; // of that half
} Staging;

struct tenon_stream {
    PooledStream pooled;
    void *handle;
    Staging staging;
};

static inline uint64_t flat_address(tenon_address address) {
    return address.memory + address.offset;
}

// Calls the driver, and describes a failure.
#define DRIVE(error, function, ...) check_driver(driver->function(__VA_ARGS__), #function, error)
tenon_status check_driver(int code, const char *function, tenon_error *error);

// Every function of the table that reaches the driver begins with this.
static inline tenon_status enter(const tenon_backend *backend, tenon_error *error) {
    return DRIVE(error, enter, &backend->gpu);
}

// memory.c
tenon_status allocate_uncached(tenon_backend *backend, size_t bytes, uint64_t *out_memory,
                               tenon_error *error);
void release_uncached(tenon_backend *backend, uint64_t memory);
void add_memory_functions(tenon_plugin *table);
void release_staging(Staging *staging);

// streams.c
tenon_status start_stream_pool(tenon_backend *backend, int count, tenon_error *error);
void add_stream_functions(tenon_plugin *table);

// supports.c
tenon_support supports_region(tenon_backend *backend, const tenon_region *region);

// kernels.c
void add_kernel_functions(tenon_plugin *table);

// launch.c. A workspace's address comes from `launch` unless `workspaces` has them all.
tenon_status run_recipe(tenon_backend *backend, tenon_stream *stream, const Recipe *recipe,
                        const tenon_launch *launch, const tenon_address *workspaces,
                        tenon_error *error);

#endif
