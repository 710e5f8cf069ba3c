// Device memory, and transfers to and from it.
//
// Transfers pass through each stream's pinned memory. An upload returns as soon as its bytes are
// there, without waiting for the stream.

#include <string.h>

#include "gpu/device.h"

enum { LARGEST_UNIT = 2 << 20, HALF_BYTES = 4 << 20, STAGING_ALIGNMENT = 64 };

// ---- Allocation --------------------------------------------------------------------------------

tenon_status allocate_uncached(tenon_backend *backend, size_t bytes, uint64_t *out_memory,
                               tenon_error *error) {
    TRY(enter(backend, error));
    tenon_status status = DRIVE(error, allocate, bytes, out_memory);
    size_t free_bytes;
    if (status == TENON_OUT_OF_MEMORY && driver->free_bytes(&free_bytes) == DRIVER_OK)
        plugin_fail(error, status,
                    "out of device memory: %zu bytes were asked for, and %zu are free", bytes,
                    free_bytes);
    return status;
}

void release_uncached(tenon_backend *backend, uint64_t memory) {
    driver->enter(&backend->gpu);
    driver->release(memory);
}

// Sizes are rounded up, by a sixteenth at most, so that blocks serve again for similar ones.
static tenon_status allocate(tenon_backend *backend, size_t bytes, uint64_t *out_memory,
                             tenon_error *error) {
    size_t unit = GPU_ALIGNMENT;
    while (unit < MIN(bytes / 32, LARGEST_UNIT))
        unit *= 2;
    return block_cache_allocate(&backend->blocks, (bytes + unit - 1) / unit * unit, out_memory,
                                error);
}

static void release(tenon_backend *backend, uint64_t memory) {
    block_cache_release(&backend->blocks, memory);
}

// ---- Staging -----------------------------------------------------------------------------------

void release_staging(Staging *staging) {
    for (int half = 0; half < 2; half++)
        if (staging->idle[half])
            driver->destroy_event(staging->idle[half]);
    if (staging->memory)
        driver->release_pinned(staging->memory);
}

static tenon_status prepare_staging(const tenon_backend *backend, Staging *staging,
                                    tenon_error *error) {
    TRY(enter(backend, error));
    for (int half = 0; half < 2; half++)
        if (!staging->idle[half])
            TRY(DRIVE(error, create_event, false, &staging->idle[half]));
    void *memory = staging->memory;
    if (!memory)
        TRY(DRIVE(error, allocate_pinned, 2 * (size_t)HALF_BYTES, &memory));
    staging->memory = memory;
    if (memory)
        return TENON_OK;
    plugin_fail(error, TENON_OUT_OF_MEMORY, "the driver gave no pinned memory");
    return TENON_OUT_OF_MEMORY;
}

// Room that no transfer is using. Small ones follow each other in one half, with no waiting.
static tenon_status take_room(tenon_stream *stream, size_t bytes, char **out_room,
                              tenon_error *error) {
    Staging *staging = &stream->staging;
    if (staging->used + bytes > HALF_BYTES) {
        TRY(DRIVE(error, record_event, stream->handle, staging->idle[staging->half]));
        TRY(DRIVE(error, await_event, staging->idle[!staging->half]));
        staging->half = !staging->half;
        staging->used = 0;
    }
    *out_room = staging->memory + (size_t)staging->half * HALF_BYTES + staging->used;
    staging->used += (size_t)round_up((int64_t)bytes, STAGING_ALIGNMENT);
    return TENON_OK;
}

// ---- Transfers ---------------------------------------------------------------------------------

static tenon_status upload(tenon_backend *backend, tenon_stream *stream, tenon_address to,
                           const void *from, tenon_shape shape, tenon_error *error) {
    TRY(prepare_staging(backend, &stream->staging, error));
    size_t total = tenon_shape_bytes(shape);
    for (size_t done = 0; done < total; done += HALF_BYTES) {
        size_t bytes = MIN(total - done, HALF_BYTES);
        char *room;
        TRY(take_room(stream, bytes, &room, error));
        memcpy(room, (const char *)from + done, bytes);
        TRY(DRIVE(error, upload, stream->handle, flat_address(to) + done, room, bytes));
    }
    return TENON_OK;
}

// One piece is on its way while the one before it is copied out. A piece that has another after it
// fills a half, so leaving that half has recorded when it will have arrived.
static tenon_status download(tenon_backend *backend, tenon_stream *stream, void *to,
                             tenon_address from, tenon_shape shape, tenon_error *error) {
    Staging *staging = &stream->staging;
    TRY(prepare_staging(backend, staging, error));
    size_t total = tenon_shape_bytes(shape);
    const char *arriving = NULL;
    for (size_t done = 0;; done += HALF_BYTES) {
        size_t bytes = MIN(total - done, HALF_BYTES);
        char *room;
        TRY(take_room(stream, bytes, &room, error));
        TRY(DRIVE(error, download, stream->handle, room, flat_address(from) + done, bytes));
        if (arriving) {
            TRY(DRIVE(error, await_event, staging->idle[!staging->half]));
            memcpy((char *)to + done - HALF_BYTES, arriving, HALF_BYTES);
        }
        arriving = room;
        if (done + bytes == total) {
            TRY(DRIVE(error, await_stream, stream->handle));
            memcpy((char *)to + done, room, bytes);
            return TENON_OK;
        }
    }
}

static tenon_status copy(tenon_backend *backend, tenon_stream *stream, tenon_address to,
                         tenon_address from, tenon_shape shape, tenon_error *error) {
    TRY(enter(backend, error));
    return DRIVE(error, copy, stream->handle, flat_address(to), flat_address(from),
                 tenon_shape_bytes(shape));
}

void add_memory_functions(tenon_plugin *table) {
    table->allocate = allocate;
    table->release = release;
    table->upload = upload;
    table->download = download;
    table->copy = copy;
}
