// Arrays on their way to the device, from it, and from one buffer to another.

#include <stdlib.h>

#include "pjrt/buffer.h"
#include "pjrt/shapes.h"

// XLA's CPU backend shares an array that is aligned like this, and copies any other. Programs that
// change an array after passing it therefore behave here as they do there.
enum { SHARING_ALIGNMENT = 64 };

static Error *write_through_dense_copy(Buffer *buffer, const void *data, const Strides *strides) {
    size_t bytes = tenon_shape_bytes(buffer->shape);
    void *staging = malloc(bytes);
    if (!staging)
        return error_no_memory();
    Strides dense = row_major_strides(buffer->shape);
    copy_strided(buffer->shape, staging, &dense, data, strides);
    tenon_error error;
    tenon_status status = tenon_buffer_write(buffer->array, staging, bytes, &error);
    free(staging);
    return error_if(status, &error);
}

// `data` may be NULL.
static Error *allocate(Buffer *buffer, const void *data, const Strides *strides) {
    tenon_error error;
    bool is_dense = !data || is_row_major(buffer->shape, strides);
    TRY(error_if(tenon_buffer_create(buffer->client->device, buffer->shape, is_dense ? data : NULL,
                                     &buffer->array, &error),
                 &error));
    if (is_dense)
        return NULL;
    if (!buffer->client->is_host)
        return write_through_dense_copy(buffer, data, strides);
    void *memory;
    TRY(error_if(tenon_buffer_view(buffer->array, &memory, &error), &error));
    Strides dense = row_major_strides(buffer->shape);
    copy_strided(buffer->shape, memory, &dense, data, strides);
    return NULL;
}

// False if it has to be copied after all. Nothing writes to memory that is shared like this.
static bool share(Buffer *buffer, const UploadArgs *args, const Strides *strides) {
    if (args->promise < FOR_THE_BUFFER || (uintptr_t)args->data % SHARING_ALIGNMENT != 0 ||
        !buffer->client->is_host || !is_row_major(buffer->shape, strides))
        return false;
    Event *done = event_create();
    if (done && tenon_buffer_wrap(buffer->client->device, buffer->shape, (void *)args->data,
                                  &buffer->array, NULL) == TENON_OK)
        buffer->done_with_data = done;
    else
        event_release(done);
    return buffer->done_with_data != NULL;
}

static Error *create_for_device(Client *client, int type, Integers dims, const ArrayLayout *layout,
                                Buffer **out_buffer) {
    tenon_shape shape;
    Strides strides;
    TRY(shape_of(type, dims, &shape));
    TRY(strides_of_layout(shape, layout, &strides));
    if (!is_row_major(shape, &strides))
        return error_new(CODE_UNIMPLEMENTED, "arrays on a Tenon device are always row-major");
    *out_buffer = buffer_create(client, shape);
    return *out_buffer ? NULL : error_no_memory();
}

static Error *keep_unless(Error *error, Buffer **buffer) {
    if (error) {
        buffer_release(*buffer);
        *buffer = NULL;
    }
    return error;
}

Error *client_upload(UploadArgs *args) {
    TRY(create_for_device(args->client, args->type, args->dims, args->device_layout,
                          &args->buffer));
    Buffer *buffer = args->buffer;
    Strides strides;
    Error *error = strides_of_list(buffer->shape, args->byte_strides, &strides);
    if (!error && !share(buffer, args, &strides))
        error = allocate(buffer, args->data, &strides);
    args->done_with_data =
        event_retain(buffer->done_with_data ? buffer->done_with_data : event_past());
    return keep_unless(error, &args->buffer);
}

Error *client_allocate(UninitializedArgs *args) {
    TRY(create_for_device(args->client, args->type, args->dims, args->device_layout,
                          &args->buffer));
    return keep_unless(allocate(args->buffer, NULL, NULL), &args->buffer);
}

// ---- From a buffer -----------------------------------------------------------------------------

// The dense elements of a buffer that is held: its own memory, or a copy in `*out_staging`, which
// the caller frees whatever the outcome.
static Error *elements_of(Buffer *buffer, void **out_elements, void **out_staging) {
    tenon_error error;
    if (buffer->client->is_host)
        return error_if(tenon_buffer_view(buffer->array, out_elements, &error), &error);
    size_t bytes = tenon_shape_bytes(buffer->shape);
    if (!(*out_elements = *out_staging = malloc(bytes + 1)))
        return error_no_memory();
    return error_if(tenon_buffer_read(buffer->array, *out_staging, bytes, &error), &error);
}

static Error *download(Buffer *buffer, void *data, const Strides *strides) {
    tenon_error cause;
    size_t bytes = tenon_shape_bytes(buffer->shape);
    if (is_row_major(buffer->shape, strides))
        return error_if(tenon_buffer_read(buffer->array, data, bytes, &cause), &cause);
    void *elements = NULL, *staging = NULL;
    Error *error = elements_of(buffer, &elements, &staging);
    Strides dense = row_major_strides(buffer->shape);
    if (!error)
        copy_strided(buffer->shape, data, strides, elements, &dense);
    free(staging);
    return error;
}

Error *buffer_download(DownloadArgs *args) {
    Buffer *buffer = args->buffer;
    size_t bytes = tenon_shape_bytes(buffer->shape);
    args->done = event_past();
    if (!args->data) {
        args->size = bytes;
        return NULL;
    }
    if (args->size < bytes)
        return error_new(CODE_INVALID_ARGUMENT, "%s needs %zu bytes, and was given %zu",
                         tenon_shape_label(buffer->shape).text, bytes, args->size);
    Strides strides;
    TRY(strides_of_layout(buffer->shape, args->host_layout, &strides));
    if (args->host_layout && args->host_layout->kind == LAYOUT_STRIDED &&
        !is_row_major(buffer->shape, &strides))
        return error_new(CODE_UNIMPLEMENTED,
                         "an array can be read in any order, but not with gaps");
    TRY(buffer_hold(buffer));
    Error *error = download(buffer, args->data, &strides);
    buffer_let_go(buffer);
    return error;
}

static Error *copy_held(Buffer *buffer, Buffer **out_copy) {
    if (!(*out_copy = buffer_create(buffer->client, buffer->shape)))
        return error_no_memory();
    void *elements = NULL, *staging = NULL;
    Error *error = elements_of(buffer, &elements, &staging);
    Strides dense = row_major_strides(buffer->shape);
    if (!error)
        error = allocate(*out_copy, elements, &dense);
    free(staging);
    return keep_unless(error, out_copy);
}

Error *buffer_copy(CopyArgs *args) {
    Client *client = args->buffer->client;
    if (args->place != client && args->place != &client->memory)
        return error_new(CODE_INVALID_ARGUMENT,
                         "an array can be copied only within its own client");
    TRY(buffer_hold(args->buffer));
    Error *error = copy_held(args->buffer, &args->copy);
    buffer_let_go(args->buffer);
    return error;
}
