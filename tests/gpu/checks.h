// The checks that `make gpu-check` makes of a device, real or simulated. They need no Criterion.

#ifndef TENON_TESTS_GPU_CHECKS_H
#define TENON_TESTS_GPU_CHECKS_H

#include "support/harness.h"

// Each prints its failures, and returns how many there were.
int check_kernels(const Setting *setting);
int check_convolutions(const Setting *setting, uint64_t first_seed, int count);
int check_tuner(const Setting *setting);
int check_streams(const Setting *setting);

// Prints the error, unless there is none. Returns 1 or 0.
int count_failure(const char *what, tenon_status status, const tenon_error *error);

#endif
