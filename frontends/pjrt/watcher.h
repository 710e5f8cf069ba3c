// A thread that waits for a device's runs, so that whoever started them need not.

#ifndef TENON_PJRT_WATCHER_H
#define TENON_PJRT_WATCHER_H

#include <pthread.h>

#include "pjrt/event.h"

typedef struct Watch Watch;

typedef struct Watcher {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t thread;
    bool is_started, is_stopping;
    Watch *first, *last;
} Watcher;

#define WATCHER_INITIALIZER \
    { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER }

// Takes over `run`, which may be NULL, and gives an event for its end. If there is no thread or
// memory to be had it waits itself, and only then can it fail, with the run's own error.
Error *watch(Watcher *watcher, tenon_event *run, Event **out_event);

// Returns when all runs have ended.
void watcher_stop(Watcher *watcher);

#endif
