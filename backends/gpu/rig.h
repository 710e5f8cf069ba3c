// A GPU as the tuner's rig. It poisons, checks and times on the device.

#ifndef TENON_GPU_RIG_H
#define TENON_GPU_RIG_H

#include "gpu/device.h"

// What a rig needs beside a stream is made on first use, since most choices are remembered.
typedef struct Instruments {
    void *clocks[2]; // events
    bool has_flag;
    uint64_t flag;
} Instruments;

typedef struct GpuRig {
    Rig rig;
    const Function *damage_finder;
    Instruments *instruments;
} GpuRig;

// The function that a rig checks redzones with.
const Function *add_damage_finder(Generator *generator);

// `instruments` starts as all zeros. On a target the rig has no stream, and can run nothing.
tenon_status open_rig(tenon_backend *backend, const Function *damage_finder,
                      Instruments *instruments, GpuRig *out_rig, tenon_error *error);
void close_rig(const GpuRig *own);

#endif
