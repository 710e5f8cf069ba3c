// The memory functions of a plugin whose device is the host. A handle is a pointer.

#ifndef TENON_SDK_HOST_MEMORY_H
#define TENON_SDK_HOST_MEMORY_H

#include "sdk/common.h"

static inline char *host_pointer(tenon_address address) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return (char *)(uintptr_t)(address.memory + address.offset);
}

// Physical memory, or a container's limit if that is less, and swap. 0 if it is not known.
size_t host_memory_bytes(void);

tenon_status host_allocate(tenon_backend *backend, size_t bytes, uint64_t *out_memory,
                           tenon_error *error);
void host_release(tenon_backend *backend, uint64_t memory);
tenon_status host_upload(tenon_backend *backend, tenon_stream *stream, tenon_address to,
                         const void *from, tenon_shape shape, tenon_error *error);
tenon_status host_download(tenon_backend *backend, tenon_stream *stream, void *to,
                           tenon_address from, tenon_shape shape, tenon_error *error);
tenon_status host_copy(tenon_backend *backend, tenon_stream *stream, tenon_address to,
                       tenon_address from, tenon_shape shape, tenon_error *error);
tenon_status host_import(tenon_backend *backend, void *data, size_t bytes, uint64_t *out_memory,
                         tenon_error *error);

void *host_expose(tenon_backend *backend, tenon_address address);

#endif
