// Events: shared, pooled fences.

#include "runtime/event.h"

#include <stdlib.h>

tenon_status stream_borrow(const tenon_device *device, tenon_priority priority,
                           tenon_stream **out_stream, tenon_error *error) {
    *out_stream = NULL;
    const tenon_plugin *plugin = device->plugin;
    if (!plugin->borrow_stream)
        return TENON_OK;
    TRY(plugin->borrow_stream(device->backend, priority, out_stream, error));
    return *out_stream ? TENON_OK
                       : error_set(error, TENON_DEVICE_FAILED, "%s lent a stream that is NULL",
                                   device->name);
}

void stream_return(const tenon_device *device, tenon_stream *stream) {
    if (stream)
        device->plugin->return_stream(device->backend, stream);
}

void stream_drain(const tenon_device *device, tenon_stream *stream) {
    tenon_error ignored; // the first failure is the one that is reported
    if (stream)
        device->plugin->drain(device->backend, stream, &ignored);
}

static tenon_status take_event(tenon_device *device, tenon_event **out_event, tenon_error *error) {
    pthread_mutex_lock(&device->lock);
    tenon_event *event = device->spare_events;
    if (event)
        device->spare_events = event->next_spare;
    pthread_mutex_unlock(&device->lock);
    if (!event) {
        if (!(event = calloc(1, sizeof *event)))
            return error_no_memory(error);
        tenon_status status = device->plugin->create_fence(device->backend, &event->fence, error);
        if (status != TENON_OK) {
            free(event);
            return status;
        }
    }
    event->references = 1;
    event->device = device;
    runtime_retain(device->runtime);
    *out_event = event;
    return TENON_OK;
}

tenon_status event_record(tenon_device *device, tenon_stream *stream, tenon_event **out_event,
                          tenon_error *error) {
    *out_event = NULL;
    if (!stream)
        return TENON_OK;
    tenon_event *event = NULL;
    TRY(take_event(device, &event, error));
    event->stream = stream;
    tenon_status status = device->plugin->record(device->backend, stream, event->fence, error);
    if (status == TENON_OK)
        *out_event = event;
    else
        tenon_event_release(event);
    return status;
}

tenon_status event_await(const tenon_event *event, tenon_stream *stream, tenon_error *error) {
    if (!event || event->stream == stream)
        return TENON_OK;
    return event->device->plugin->wait(event->device->backend, stream, event->fence, error);
}

tenon_status tenon_event_wait(tenon_event *event, tenon_error *error) {
    ENSURE_ERROR(error);
    return event_await(event, NULL, error);
}

void event_assign(tenon_event **slot, tenon_event *event) {
    if (event)
        add_reference(&event->references);
    tenon_event_release(*slot);
    *slot = event;
}

void tenon_event_release(tenon_event *event) {
    if (!event || !drop_reference(&event->references))
        return;
    tenon_device *device = event->device;
    pthread_mutex_lock(&device->lock);
    event->next_spare = device->spare_events;
    device->spare_events = event;
    pthread_mutex_unlock(&device->lock);
    tenon_runtime_release(device->runtime);
}

void release_spare_events(tenon_device *device) {
    while (device->spare_events) {
        tenon_event *event = device->spare_events;
        device->spare_events = event->next_spare;
        device->plugin->release_fence(device->backend, event->fence);
        free(event);
    }
}
