// A GPU as the tuner's rig.

#include "gpu/rig.h"

enum {
    FINDER_THREADS = 256, // as its source says
    FINDER_BLOCKS_PER_MULTIPROCESSOR = 4,
};

// It reads by words from the first that is aligned, and the ends by bytes.
static const char finder_source[] =
    "EXTERN_C __global__ void __launch_bounds__(256) find_damage(const u8 *bytes, s64 head, "
    "s64 count, u32 *found) {\n"
    "    const s64 first = (s64)blockIdx.x * 256 + threadIdx.x, words = (count - head) / 8;\n"
    "    u64 all = ~0ull;\n"
    "    for (s64 i = first; i < words; i += (s64)gridDim.x * 256)\n"
    "        all &= ((const u64 *)(bytes + head))[i];\n"
    "    if (first < 8 && first < count)\n"
    "        all &= ~0xffull | (bytes[first] & bytes[count - 1 - first]);\n"
    "    if (all != ~0ull)\n"
    "        *found = 0;\n"
    "}\n";

const Function *add_damage_finder(Generator *generator) {
    return add_function(generator, "find_damage", finder_source);
}

// ---- Memory ------------------------------------------------------------------------------------

static tenon_status allocate(tenon_backend *backend, size_t bytes, uint64_t *out_memory,
                             tenon_error *error) {
    tenon_status status = allocate_uncached(backend, bytes, out_memory, error);
    if (status != TENON_OUT_OF_MEMORY)
        return status;
    block_cache_empty(&backend->blocks);
    return allocate_uncached(backend, bytes, out_memory, error);
}

static tenon_status poison(const Rig *rig, tenon_address at, size_t bytes, tenon_error *error) {
    return DRIVE(error, fill, rig->stream->handle, flat_address(at), POISON, bytes);
}

// The device says only whether there is damage. Where it is, is left to the host.
static tenon_status count_poison(const Rig *rig, tenon_address at, size_t bytes, size_t *out_count,
                                 tenon_error *error) {
    const GpuRig *own = (const GpuRig *)rig;
    Instruments *instruments = own->instruments;
    uint32_t is_clean;
    if (!instruments->has_flag)
        TRY(allocate(rig->backend, sizeof is_clean, &instruments->flag, error));
    instruments->has_flag = true;
    tenon_address flag = {instruments->flag, 0};
    uint64_t start = flat_address(at);
    uint64_t arguments[] = {start, MIN(-start % sizeof(uint64_t), bytes), bytes, instruments->flag};
    int blocks = FINDER_BLOCKS_PER_MULTIPROCESSOR * rig->backend->gpu.chip.multiprocessors;
    TRY(poison(rig, flag, sizeof is_clean, error));
    TRY(DRIVE(error, launch, rig->stream->handle, own->damage_finder->handle,
              (int)MIN(divide_up((int64_t)bytes, 8L * FINDER_THREADS), blocks), FINDER_THREADS,
              arguments, COUNT_OF(arguments)));
    TRY(rig_download(rig, &is_clean, flag, sizeof is_clean, error));
    *out_count = bytes;
    Rig on_host = *rig;
    on_host.count_poison = NULL;
    return is_clean ? TENON_OK : rig_count_poison(&on_host, at, bytes, out_count, error);
}

// ---- Time --------------------------------------------------------------------------------------

// NULL if the work cannot be recorded.
static tenon_recording *record_work(const Rig *rig, RigWork *work, const void *state) {
    tenon_error ignored; // it will come again when the work is done directly
    tenon_recording *recording = NULL;
    if (rig->plugin->begin_recording(rig->backend, rig->stream, &ignored) != TENON_OK)
        return NULL;
    tenon_status status = work(rig, state, &ignored);
    rig->plugin->end_recording(rig->backend, rig->stream, &recording, &ignored);
    if (status == TENON_OK || !recording)
        return recording;
    rig->plugin->release_recording(rig->backend, recording);
    return NULL;
}

static tenon_status time_between_clocks(const Rig *rig, RigWork *work, const void *state,
                                        tenon_recording *recording, tenon_error *error) {
    void *const *clocks = ((const GpuRig *)rig)->instruments->clocks;
    // The first replay also sends the graph to the device, and keeps it busy until the second.
    if (recording)
        TRY(rig->plugin->replay(rig->backend, rig->stream, recording, error));
    TRY(DRIVE(error, record_event, rig->stream->handle, clocks[0]));
    TRY(recording ? rig->plugin->replay(rig->backend, rig->stream, recording, error)
                  : work(rig, state, error));
    TRY(DRIVE(error, record_event, rig->stream->handle, clocks[1]));
    return DRIVE(error, await_event, clocks[1]);
}

// From a recording, as runs will be: else a short kernel's time would be that of the host's calls.
static tenon_status time_work(const Rig *rig, RigWork *work, const void *state,
                              double *out_microseconds, tenon_error *error) {
    void **clocks = ((const GpuRig *)rig)->instruments->clocks;
    for (int i = 0; i < 2; i++)
        if (!clocks[i])
            TRY(DRIVE(error, create_event, true, &clocks[i]));
    tenon_recording *recording = record_work(rig, work, state);
    tenon_status status = time_between_clocks(rig, work, state, recording, error);
    if (status != TENON_OK)
        driver->await_stream(rig->stream->handle);
    if (recording)
        rig->plugin->release_recording(rig->backend, recording);
    TRY(status);
    float milliseconds;
    TRY(DRIVE(error, time_events, clocks[0], clocks[1], &milliseconds));
    *out_microseconds = 1e3 * milliseconds;
    return TENON_OK;
}

// ---- The rig -----------------------------------------------------------------------------------

tenon_status open_rig(tenon_backend *backend, const Function *damage_finder,
                      Instruments *instruments, GpuRig *out_rig, tenon_error *error) {
    Rig rig = {.host = plain_rig.host,
               .plugin = plain_rig.plugin,
               .backend = backend,
               .alignment = GPU_ALIGNMENT,
               .allocate = allocate,
               .release = release_uncached,
               .poison = poison,
               .count_poison = count_poison,
               .time = time_work};
    if (is_present(backend))
        TRY(stream_pool_borrow(&backend->streams, TENON_ORDINARY, &rig.stream, error));
    *out_rig = (GpuRig){rig, damage_finder, instruments};
    return TENON_OK;
}

void close_rig(const GpuRig *own) {
    tenon_backend *backend = own->rig.backend;
    const Instruments *instruments = own->instruments;
    for (int i = 0; i < 2; i++)
        if (instruments->clocks[i])
            driver->destroy_event(instruments->clocks[i]);
    if (instruments->has_flag)
        release_uncached(backend, instruments->flag);
    if (own->rig.stream)
        stream_pool_return(&backend->streams, own->rig.stream);
}
