// The host's side of a test program's transfers. What it gives depends only on the order of the
// calls, and it keeps a digest of that order and of all that it is given.

#ifndef TENON_TESTS_HOST_H
#define TENON_TESTS_HOST_H

#include "tenon/tenon.h"

typedef struct Host {
    tenon_callbacks callbacks;
    uint64_t digest;
    int calls;
} Host;

// A recv's data comes at the recv or, if `is_late`, only at its recv-done.
void host_start(Host *host, bool is_late);

#endif
