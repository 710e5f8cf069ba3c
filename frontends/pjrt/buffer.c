// The life of a buffer, and what it says of itself.

#include "pjrt/buffer.h"

#include <stdlib.h>

#include "pjrt/shapes.h"

Buffer *buffer_create(Client *client, tenon_shape shape) {
    Buffer *buffer = malloc(sizeof *buffer + shape.rank * sizeof(int64_t));
    if (!buffer)
        return NULL;
    *buffer = (Buffer){client,
                       {shape.type, shape.rank, buffer->dims},
                       event_past(),
                       .lock = PTHREAD_MUTEX_INITIALIZER};
    for (int axis = 0; axis < shape.rank; axis++)
        buffer->dims[axis] = shape.dims[axis];
    return buffer;
}

// Frees, outside the lock, what nobody needs any longer.
static void settle_and_unlock(Buffer *buffer) {
    tenon_buffer *array = buffer->is_deleted && buffer->holds == 0 ? buffer->array : NULL;
    bool is_gone = buffer->is_destroyed && buffer->holds == 0;
    Event *done_with_data = buffer->done_with_data;
    if (array)
        buffer->array = NULL;
    pthread_mutex_unlock(&buffer->lock);
    tenon_buffer_release(array);
    if (array && done_with_data) {
        event_finish(done_with_data, NULL);
        event_release(done_with_data);
    }
    if (is_gone) {
        event_release(buffer->ready);
        pthread_mutex_destroy(&buffer->lock);
        free(buffer);
    }
}

void buffer_release(Buffer *buffer) {
    if (!buffer)
        return;
    pthread_mutex_lock(&buffer->lock);
    buffer->is_deleted = buffer->is_destroyed = true;
    settle_and_unlock(buffer);
}

static Error *hold(Buffer *buffer, bool as_view) {
    pthread_mutex_lock(&buffer->lock);
    bool is_there = !buffer->is_deleted;
    buffer->holds += is_there;
    buffer->views += is_there && as_view;
    pthread_mutex_unlock(&buffer->lock);
    return is_there
               ? NULL
               : error_new(CODE_INVALID_ARGUMENT, "this array of %s has been deleted or donated",
                           tenon_shape_label(buffer->shape).text);
}

Error *buffer_hold(Buffer *buffer) {
    return hold(buffer, false);
}

void buffer_let_go(Buffer *buffer) {
    pthread_mutex_lock(&buffer->lock);
    buffer->holds--;
    settle_and_unlock(buffer);
}

Claim buffer_claim(Buffer *buffer) {
    pthread_mutex_lock(&buffer->lock);
    bool is_shared = buffer->holds > 1 || buffer->done_with_data;
    Claim claim = buffer->is_deleted ? CLAIM_NONE : is_shared ? CLAIM_SHARED : CLAIM_SOLE;
    buffer->is_deleted = true;
    pthread_mutex_unlock(&buffer->lock);
    return claim;
}

void buffer_restore(Buffer *buffer) {
    pthread_mutex_lock(&buffer->lock);
    buffer->is_deleted = buffer->is_destroyed;
    pthread_mutex_unlock(&buffer->lock);
}

Error *buffer_destroy(ObjectArgs *args) {
    buffer_release(args->object);
    return NULL;
}

Error *buffer_delete(ObjectArgs *args) {
    Buffer *buffer = args->object;
    pthread_mutex_lock(&buffer->lock);
    buffer->is_deleted = true;
    settle_and_unlock(buffer);
    return NULL;
}

Error *buffer_is_deleted(FlagArgs *args) {
    Buffer *buffer = args->object;
    pthread_mutex_lock(&buffer->lock);
    args->answer = buffer->is_deleted;
    pthread_mutex_unlock(&buffer->lock);
    return NULL;
}

// That of a deleted buffer has failed.
Error *buffer_ready_event(PointerArgs *args) {
    Buffer *buffer = args->object;
    Error *error = buffer_hold(buffer);
    if (!error) {
        args->answer = event_retain(buffer->ready);
        buffer_let_go(buffer);
        return NULL;
    }
    if (!(args->answer = event_create()))
        return error;
    event_finish(args->answer, error);
    return NULL;
}

// ---- Views -------------------------------------------------------------------------------------

Error *buffer_is_on_host(FlagArgs *args) {
    args->answer = ((Buffer *)args->object)->client->is_host;
    return NULL;
}

Error *buffer_add_view(ObjectArgs *args) {
    return hold(args->object, true);
}

Error *buffer_drop_view(ObjectArgs *args) {
    Buffer *buffer = args->object;
    pthread_mutex_lock(&buffer->lock);
    bool has_view = buffer->views > 0;
    buffer->views -= has_view;
    buffer->holds -= has_view;
    settle_and_unlock(buffer);
    return has_view ? NULL : error_new(CODE_INVALID_ARGUMENT, "this array has no view to end");
}

Error *buffer_address(PointerArgs *args) {
    Buffer *buffer = args->object;
    TRY(buffer_hold(buffer));
    tenon_error error;
    tenon_status status = tenon_buffer_view(buffer->array, &args->answer, &error);
    buffer_let_go(buffer);
    return error_if(status, &error);
}

// ---- Descriptions ------------------------------------------------------------------------------

Error *buffer_type(IntArgs *args) {
    args->answer = code_of_type(((Buffer *)args->object)->shape.type);
    return NULL;
}

Error *buffer_dims(ListArgs *args) {
    const Buffer *buffer = args->object;
    args->items = buffer->dims;
    args->count = buffer->shape.rank;
    return NULL;
}

Error *buffer_size(SizeArgs *args) {
    args->answer = tenon_shape_bytes(((Buffer *)args->object)->shape);
    return NULL;
}

Error *buffer_device(PointerArgs *args) {
    args->answer = ((Buffer *)args->object)->client;
    return NULL;
}

Error *buffer_memory(PointerArgs *args) {
    args->answer = &((Buffer *)args->object)->client->memory;
    return NULL;
}
