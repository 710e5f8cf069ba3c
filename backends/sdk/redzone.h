// The redzone allocator: device memory with poison on both sides, where stray writes show.

#ifndef TENON_SDK_REDZONE_H
#define TENON_SDK_REDZONE_H

#include "sdk/rig.h"

// Starts as all zeros. The second redzone begins at the very end of the buffer.
typedef struct Guarded {
    bool is_allocated;
    uint64_t memory;
    size_t bytes, redzone_bytes;
} Guarded;

typedef struct Damage {
    enum { NO_DAMAGE, DAMAGE_BEFORE, DAMAGE_AFTER } side;
    int64_t offset; // of the first byte changed: below 0 from the start, or from 0 past the end
} Damage;

// Redzones are rounded up to the rig's alignment. With none, just `bytes` are allocated. Even
// after a failure it must be released.
tenon_status guarded_allocate(const Rig *rig, size_t bytes, size_t redzone_bytes, Guarded *guarded,
                              tenon_error *error);
// When no work uses it.
void guarded_release(const Rig *rig, Guarded *guarded);

static inline tenon_address guarded_address(const Guarded *guarded) {
    return (tenon_address){guarded->memory, guarded->redzone_bytes};
}

// Mends both redzones too, so that what comes next is not blamed.
tenon_status guarded_check(const Rig *rig, const Guarded *guarded, Damage *out_damage,
                           tenon_error *error);

#endif
