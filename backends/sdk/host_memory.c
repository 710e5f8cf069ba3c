// The memory functions of a plugin whose device is the host.

#include "sdk/host_memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>

enum { HUGE_PAGE = 2 << 20 };

// As a container sees it. 0 if there is none.
static size_t cgroup_memory_limit(void) {
    char text[32] = "";
    FILE *file = fopen("/sys/fs/cgroup/memory.max", "re");
    if (!file)
        return 0;
    size_t limit = fgets(text, sizeof text, file) ? strtoull(text, NULL, 10) : 0;
    fclose(file);
    return limit;
}

size_t host_memory_bytes(void) {
    struct sysinfo info;
    if (sysinfo(&info) != 0)
        return 0;
    size_t physical = info.totalram * info.mem_unit;
    size_t limit = cgroup_memory_limit();
    return (limit ? MIN(limit, physical) : physical) + info.totalswap * info.mem_unit;
}

tenon_status host_allocate(tenon_backend *backend, size_t bytes, uint64_t *out_memory,
                           tenon_error *error) {
    void *memory;
    if (posix_memalign(&memory, bytes >= HUGE_PAGE ? HUGE_PAGE : TENON_ARENA_ALIGNMENT, bytes) != 0)
        return fail_for_memory(error);
    // Only a hint: it saves page faults and TLB misses where the kernel takes it.
    if (bytes >= HUGE_PAGE)
        madvise(memory, bytes / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    *out_memory = (uintptr_t)memory;
    return TENON_OK;
}

void host_release(tenon_backend *backend, uint64_t memory) {
    free(host_pointer((tenon_address){memory, 0}));
}

tenon_status host_upload(tenon_backend *backend, tenon_stream *stream, tenon_address to,
                         const void *from, tenon_shape shape, tenon_error *error) {
    memmove(host_pointer(to), from, tenon_shape_bytes(shape));
    return TENON_OK;
}

tenon_status host_download(tenon_backend *backend, tenon_stream *stream, void *to,
                           tenon_address from, tenon_shape shape, tenon_error *error) {
    memmove(to, host_pointer(from), tenon_shape_bytes(shape));
    return TENON_OK;
}

tenon_status host_copy(tenon_backend *backend, tenon_stream *stream, tenon_address to,
                       tenon_address from, tenon_shape shape, tenon_error *error) {
    return host_upload(backend, stream, to, host_pointer(from), shape, error);
}

tenon_status host_import(tenon_backend *backend, void *data, size_t bytes, uint64_t *out_memory,
                         tenon_error *error) {
    *out_memory = (uintptr_t)data;
    return TENON_OK;
}

void *host_expose(tenon_backend *backend, tenon_address address) {
    return host_pointer(address);
}
