// Events: reference-counted outcomes, which may be waited for or listened to.

#include "pjrt/event.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

typedef struct Subscription {
    Listener *listener;
    void *context;
    struct Subscription *next;
} Subscription;

struct Event {
    atomic_bool has_happened; // after which nothing but `references` changes
    atomic_int references;
    pthread_mutex_t lock;
    pthread_cond_t happened;
    Error *error;
    Subscription *subscriptions;
};

static Event past = {.has_happened = true};

Event *event_past(void) {
    return &past;
}

Event *event_create(void) {
    Event *event = malloc(sizeof *event);
    if (event)
        *event = (Event){false, 1, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    return event;
}

Event *event_retain(Event *event) {
    if (event != &past)
        event->references++;
    return event;
}

void event_release(Event *event) {
    if (!event || event == &past || --event->references > 0)
        return;
    error_free(event->error);
    pthread_mutex_destroy(&event->lock);
    pthread_cond_destroy(&event->happened);
    free(event);
}

void event_finish(Event *event, Error *error) {
    pthread_mutex_lock(&event->lock);
    event->error = error;
    event->has_happened = true;
    pthread_cond_broadcast(&event->happened);
    pthread_mutex_unlock(&event->lock);
    for (Subscription *each = event->subscriptions, *next; each; each = next) {
        next = each->next;
        each->listener(error_copy(error), each->context);
        free(each);
    }
}

Error *event_destroy(ObjectArgs *args) {
    event_release(args->object);
    return NULL;
}

Error *event_is_ready(FlagArgs *args) {
    args->answer = ((Event *)args->object)->has_happened;
    return NULL;
}

Error *event_await(ObjectArgs *args) {
    Event *event = args->object;
    if (!event->has_happened) {
        pthread_mutex_lock(&event->lock);
        while (!event->has_happened)
            pthread_cond_wait(&event->happened, &event->lock);
        pthread_mutex_unlock(&event->lock);
    }
    return error_copy(event->error);
}

Error *event_error(ObjectArgs *args) {
    return event_await(args);
}

// False if the event has happened in the meantime.
static bool subscribe(Event *event, Subscription *subscription) {
    pthread_mutex_lock(&event->lock);
    bool is_in_time = !event->has_happened;
    if (is_in_time) {
        subscription->next = event->subscriptions;
        event->subscriptions = subscription;
    }
    pthread_mutex_unlock(&event->lock);
    return is_in_time;
}

Error *event_listen(ListenArgs *args) {
    Event *event = args->event;
    if (!event->has_happened) {
        Subscription *subscription = malloc(sizeof *subscription);
        if (!subscription)
            return error_no_memory();
        *subscription = (Subscription){args->listener, args->context};
        if (subscribe(event, subscription))
            return NULL;
        free(subscription);
    }
    args->listener(error_copy(event->error), args->context);
    return NULL;
}
