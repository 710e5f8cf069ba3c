// A client: one Tenon device. It also stands for PJRT's device, and for that device's description.

#ifndef TENON_PJRT_CLIENT_H
#define TENON_PJRT_CLIENT_H

#include "pjrt/watcher.h"

#define MEMORY_KIND "device"

typedef struct Note Note;

struct Memory {
    const MemoryMethods *methods;
    Client *client;
    pthread_mutex_t lock;
    Note *notes; // that the caller attaches
};

struct Client {
    tenon_runtime *runtime;
    tenon_device *device;
    bool is_host; // so that its arrays can be viewed in place
    Memory memory;
    Client *devices[1];
    Memory *memories[1];
    char text[128];
    Watcher watcher;
    tenon_buffer *_Atomic spare_arena;
};

// For a LoanArgs whose items outlive the loan.
void release_nothing(void *owner);

#endif
