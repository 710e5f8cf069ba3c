// Buffers, and the events that say when they may next be read or written.

#include "runtime/buffer.h"

#include <stdlib.h>

tenon_status buffer_create_empty(tenon_device *device, Shape shape, tenon_buffer **out_buffer,
                                 tenon_error *error) {
    *out_buffer = NULL;
    if (shape_problem(shape)) {
        error_set(error, TENON_INVALID, "there can be no buffer of %s: %s", SHAPE_TEXT(shape),
                  shape_problem(shape));
        return TENON_INVALID;
    }
    if (stored_shape(device->info.types, shape, (int64_t[TENON_MAX_RANK + 1]){0}).rank >
        TENON_MAX_RANK) {
        error_set(error, TENON_UNSUPPORTED, "on %s, %s may have a rank of at most %d", device->name,
                  type_name(shape.type), TENON_MAX_RANK - 1);
        return TENON_UNSUPPORTED;
    }
    tenon_buffer *buffer = calloc(1, sizeof *buffer);
    if (!buffer)
        return error_no_memory(error);
    buffer->device = device;
    runtime_retain(device->runtime);
    for (int i = 0; i < shape.rank; i++)
        buffer->dims[i] = shape.dims[i];
    buffer->shape = (Shape){shape.type, shape.rank, buffer->dims};
    buffer->stored = stored_shape(device->info.types, buffer->shape, buffer->dims);
    buffer->bytes = tenon_shape_bytes(shape);
    pthread_mutex_init(&buffer->lock, NULL);
    *out_buffer = buffer;
    return TENON_OK;
}

tenon_status keep_if_sound(tenon_status status, tenon_buffer **buffer) {
    if (status != TENON_OK) {
        tenon_buffer_release(*buffer);
        *buffer = NULL;
    }
    return status;
}

tenon_status tenon_buffer_create(tenon_device *device, tenon_shape shape, const void *data,
                                 tenon_buffer **out_buffer, tenon_error *error) {
    ENSURE_ERROR(error);
    TRY(buffer_create_empty(device, shape, out_buffer, error));
    tenon_buffer *buffer = *out_buffer;
    tenon_status status = device_allocate(device, device_array_bytes(device, buffer->stored),
                                          &shape, &buffer->memory, error);
    buffer->has_memory = status == TENON_OK;
    if (status == TENON_OK && data)
        status = tenon_buffer_write(buffer, data, tenon_shape_bytes(shape), error);
    return keep_if_sound(status, out_buffer);
}

static tenon_status import_memory(tenon_buffer *buffer, void *data, tenon_error *error) {
    const tenon_device *device = buffer->device;
    TRY(require_presence(device, error));
    if (!device->plugin->import)
        return error_set(error, TENON_UNSUPPORTED, "%s cannot use host memory", device->name);
    if (!data || (uintptr_t)data % type_alignment(buffer->shape.type) != 0)
        return error_set(error, TENON_INVALID,
                         "the memory for %s is NULL, or not aligned for its elements",
                         SHAPE_TEXT(buffer->shape));
    TRY(device->plugin->import(device->backend, data, buffer->bytes, &buffer->memory, error));
    buffer->has_memory = true;
    buffer->host = data;
    return TENON_OK;
}

tenon_status tenon_buffer_wrap(tenon_device *device, tenon_shape shape, void *data,
                               tenon_buffer **out_buffer, tenon_error *error) {
    ENSURE_ERROR(error);
    TRY(buffer_create_empty(device, shape, out_buffer, error));
    return keep_if_sound(import_memory(*out_buffer, data, error), out_buffer);
}

void buffer_take_memory(tenon_buffer *buffer, tenon_buffer *donor) {
    buffer->memory = donor->memory;
    buffer->offset = donor->offset;
    buffer->host = donor->host;
    buffer->has_memory = true;
    donor->has_memory = false;
}

void tenon_buffer_release(tenon_buffer *buffer) {
    if (!buffer)
        return;
    const tenon_device *device = buffer->device;
    if (buffer->has_memory) {
        tenon_error ignored; // a run that failed is as finished as one that did not
        buffer_await(buffer, true, NULL, &ignored);
        if (!buffer->host)
            device->plugin->release(device->backend, buffer->memory);
        else if (device->plugin->forget)
            device->plugin->forget(device->backend, buffer->memory);
    }
    buffer_note_write(buffer, NULL);
    pthread_mutex_destroy(&buffer->lock);
    free(buffer);
    tenon_runtime_release(device->runtime);
}

tenon_shape tenon_buffer_shape(const tenon_buffer *buffer) {
    return buffer->shape;
}

bool tenon_buffer_is_donated(const tenon_buffer *buffer) {
    return !buffer->has_memory;
}

// ---- Order -------------------------------------------------------------------------------------

// Whoever writes has the buffer to itself, so only readers need the lock.
tenon_status buffer_await(tenon_buffer *buffer, bool to_write, tenon_stream *stream,
                          tenon_error *error) {
    tenon_status first_failure = event_await(buffer->written, stream, error);
    for (int i = 0; to_write && i < MAX_READING_STREAMS; i++) {
        tenon_status status = event_await(buffer->reads[i], stream, error);
        first_failure = first_failure != TENON_OK ? first_failure : status;
    }
    return first_failure;
}

void buffer_note_write(tenon_buffer *buffer, tenon_event *done) {
    event_assign(&buffer->written, done);
    for (int i = 0; i < MAX_READING_STREAMS; i++)
        event_assign(&buffer->reads[i], NULL);
}

void buffer_note_read(tenon_buffer *buffer, tenon_event *done) {
    pthread_mutex_lock(&buffer->lock);
    tenon_event **slot = buffer->reads;
    while (slot < buffer->reads + MAX_READING_STREAMS - 1 && *slot &&
           (*slot)->stream != done->stream)
        slot++;
    // An event of the same stream is implied by the new one. Any other must happen before it goes.
    tenon_error ignored; // its own run reports it
    if (*slot && (*slot)->stream != done->stream)
        event_await(*slot, NULL, &ignored);
    event_assign(slot, done);
    pthread_mutex_unlock(&buffer->lock);
}

tenon_status finish_on_stream(tenon_buffer *buffer, tenon_stream *stream, tenon_status status,
                              tenon_error *error) {
    tenon_error later;
    tenon_event *done;
    tenon_status recorded =
        event_record(buffer->device, stream, &done, status == TENON_OK ? error : &later);
    if (recorded == TENON_OK)
        buffer_note_write(buffer, done);
    else
        stream_drain(buffer->device, stream);
    tenon_event_release(done);
    return status != TENON_OK ? status : recorded;
}

// ---- Transfers ---------------------------------------------------------------------------------

static tenon_status check_transfer(const tenon_buffer *buffer, const void *data, size_t bytes,
                                   tenon_error *error) {
    if (!buffer->has_memory)
        return error_set(error, TENON_INVALID, "this buffer of %s was donated",
                         SHAPE_TEXT(buffer->shape));
    if (bytes != buffer->bytes)
        return error_set(error, TENON_INVALID, "%s has %zu bytes, not %zu",
                         SHAPE_TEXT(buffer->shape), buffer->bytes, bytes);
    if (!data && bytes > 0)
        return error_set(error, TENON_INVALID, "the host's side of %s is NULL",
                         SHAPE_TEXT(buffer->shape));
    return TENON_OK;
}

tenon_status tenon_buffer_read(tenon_buffer *buffer, void *data, size_t bytes, tenon_error *error) {
    ENSURE_ERROR(error);
    TRY(check_transfer(buffer, data, bytes, error));
    const tenon_device *device = buffer->device;
    tenon_stream *stream;
    TRY(stream_borrow(device, TENON_ORDINARY, &stream, error));
    tenon_status status = buffer_await(buffer, false, stream, error);
    if (status == TENON_OK && bytes > 0)
        status = device->plugin->download(device->backend, stream, data, buffer_address(buffer),
                                          buffer->stored, error);
    if (status != TENON_OK)
        stream_drain(device, stream);
    stream_return(device, stream);
    return status;
}

tenon_status tenon_buffer_view(tenon_buffer *buffer, void **out_data, tenon_error *error) {
    ENSURE_ERROR(error);
    *out_data = NULL;
    const tenon_device *device = buffer->device;
    if (!tenon_device_is_host(device))
        return error_set(error, TENON_UNSUPPORTED, "the host cannot see the memory of %s",
                         device->name);
    TRY(check_transfer(buffer, out_data, buffer->bytes, error));
    TRY(buffer_await(buffer, false, NULL, error));
    *out_data = device->plugin->expose(device->backend, buffer_address(buffer));
    return TENON_OK;
}

static tenon_status upload(tenon_buffer *buffer, tenon_stream *stream, const void *data,
                           tenon_error *error) {
    tenon_device *device = buffer->device;
    TRY(buffer_await(buffer, true, stream, error));
    tenon_status status = device->plugin->upload(device->backend, stream, buffer_address(buffer),
                                                 data, buffer->stored, error);
    return finish_on_stream(buffer, stream, status, error);
}

tenon_status tenon_buffer_write(tenon_buffer *buffer, const void *data, size_t bytes,
                                tenon_error *error) {
    ENSURE_ERROR(error);
    TRY(check_transfer(buffer, data, bytes, error));
    tenon_stream *stream;
    TRY(stream_borrow(buffer->device, TENON_ORDINARY, &stream, error));
    tenon_status status = bytes > 0 ? upload(buffer, stream, data, error) : TENON_OK;
    stream_return(buffer->device, stream);
    return status;
}
