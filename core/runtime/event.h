// Events: shared, pooled fences. A NULL event has happened, and on a device with no streams all
// events are NULL.

#ifndef TENON_RUNTIME_EVENT_H
#define TENON_RUNTIME_EVENT_H

#include "runtime/runtime.h"

struct tenon_event {
    atomic_int references;
    tenon_device *device;
    tenon_fence *fence;
    const tenon_stream *stream; // only to tell which events come before which
    tenon_event *next_spare;
};

tenon_status stream_borrow(const tenon_device *device, tenon_priority priority,
                           tenon_stream **out_stream, tenon_error *error);
void stream_return(const tenon_device *device, tenon_stream *stream);
// After a failure, when there may be no event to say that the stream's work is over.
void stream_drain(const tenon_device *device, tenon_stream *stream);

// An event that happens when the stream has done all that it has been given so far.
tenon_status event_record(tenon_device *device, tenon_stream *stream, tenon_event **out_event,
                          tenon_error *error);

// Holds back the stream's later work or, if `stream` is NULL, the calling thread.
tenon_status event_await(const tenon_event *event, tenon_stream *stream, tenon_error *error);

// Makes `slot` hold `event` in place of what it held.
void event_assign(tenon_event **slot, tenon_event *event);

void release_spare_events(tenon_device *device);

#endif
