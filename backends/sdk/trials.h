// The tuner's trials: running, timing and checking candidates. Private to the tuner.

#ifndef TENON_SDK_TRIALS_H
#define TENON_SDK_TRIALS_H

#include "sdk/redzone.h"
#include "sdk/samples.h"
#include "sdk/tuner.h"

typedef struct Trials {
    const Rig *rig;
    const Contest *contest;
    int level;
    size_t redzone_bytes;
    bool is_timed;

    // These start as zeros.
    double best_microseconds;
    const Candidate *candidate; // whose turn it is
    Guarded buffers[MAX_TUNED_BUFFERS];
    tenon_address addresses[MAX_TUNED_BUFFERS];
    Samples samples;
} Trials;

// Allocates and fills the buffers and, at level 4, runs the reference.
tenon_status trials_begin(Trials *trials, tenon_error *error);

// Sets the trial's fate, as TENON_FATE_SLOWER for a candidate that may win. It fails only if the
// device is lost.
tenon_status trials_try(Trials *trials, const Candidate *candidate, tenon_trial *trial,
                        char *detail, size_t detail_size, tenon_error *error);

// Also after trials_begin has failed.
void trials_end(Trials *trials);

#endif
