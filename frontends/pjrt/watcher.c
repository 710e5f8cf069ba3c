// A thread that waits for a device's runs, so that whoever started them need not.

#include "pjrt/watcher.h"

#include <stdlib.h>

struct Watch {
    tenon_event *run;
    Event *event;
    Watch *next;
};

static Error *finish_run(tenon_event *run) {
    tenon_error error;
    tenon_status status = tenon_event_wait(run, &error);
    tenon_event_release(run);
    return error_if(status, &error);
}

// NULL when the watcher stops.
static Watch *take_next(Watcher *watcher) {
    pthread_mutex_lock(&watcher->lock);
    while (!watcher->first && !watcher->is_stopping)
        pthread_cond_wait(&watcher->changed, &watcher->lock);
    Watch *next = watcher->first;
    if (next)
        watcher->first = next->next;
    pthread_mutex_unlock(&watcher->lock);
    return next;
}

static void *keep_watch(void *watcher) {
    for (Watch *next; (next = take_next(watcher));) {
        event_finish(next->event, finish_run(next->run));
        event_release(next->event);
        free(next);
    }
    return NULL;
}

static bool enqueue(Watcher *watcher, tenon_event *run, Event *event) {
    pthread_mutex_lock(&watcher->lock);
    if (!watcher->is_started)
        watcher->is_started = pthread_create(&watcher->thread, NULL, keep_watch, watcher) == 0;
    Watch *entry = watcher->is_started ? malloc(sizeof *entry) : NULL;
    bool is_queued = entry != NULL;
    if (entry) {
        *entry = (Watch){run, event_retain(event)};
        *(watcher->first ? &watcher->last->next : &watcher->first) = entry;
        watcher->last = entry;
        pthread_cond_signal(&watcher->changed);
    }
    pthread_mutex_unlock(&watcher->lock);
    return is_queued;
}

Error *watch(Watcher *watcher, tenon_event *run, Event **out_event) {
    *out_event = event_past();
    if (!run)
        return NULL;
    Event *event = event_create();
    if (event && enqueue(watcher, run, event)) {
        *out_event = event;
        return NULL;
    }
    event_release(event);
    return finish_run(run);
}

void watcher_stop(Watcher *watcher) {
    pthread_mutex_lock(&watcher->lock);
    watcher->is_stopping = true;
    pthread_cond_signal(&watcher->changed);
    pthread_mutex_unlock(&watcher->lock);
    if (watcher->is_started)
        pthread_join(watcher->thread, NULL);
}
