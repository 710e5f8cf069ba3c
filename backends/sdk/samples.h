// The numbers that candidates are tried on, and the judging of what they make of them. Private
// to the tuner.

#ifndef TENON_SDK_SAMPLES_H
#define TENON_SDK_SAMPLES_H

#include "sdk/rig.h"

// Starts as all zeros.
typedef struct Samples {
    char *pattern, *chunk;
    tenon_type pattern_type;
    char *expected;
    double typical; // the size of the expected elements
} Samples;

// An array on the device. Operands with different numbers get different elements.
typedef struct Sampled {
    tenon_address address;
    size_t bytes;
    tenon_type type; // never complex
    int number;
} Sampled;

typedef struct Mismatch {
    int64_t position; // -1 if there is none
    double found, expected;
} Mismatch;

tenon_status samples_create(Samples *samples, size_t result_bytes, tenon_error *error);
void samples_release(Samples *samples);

tenon_status samples_fill_operand(const Rig *rig, Samples *samples, Sampled operand,
                                  tenon_error *error);
tenon_status samples_check_operand(const Rig *rig, Samples *samples, Sampled operand,
                                   Mismatch *out_mismatch, tenon_error *error);

tenon_status samples_expect_result(const Rig *rig, Samples *samples, Sampled result,
                                   tenon_error *error);
tenon_status samples_check_result(const Rig *rig, Samples *samples, Sampled result,
                                  Mismatch *out_mismatch, tenon_error *error);

#endif
