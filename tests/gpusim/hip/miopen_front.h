// What the two files of libMIOpen share.

#ifndef GPUSIM_MIOPEN_FRONT_H
#define GPUSIM_MIOPEN_FRONT_H

#include "hip/miopen_api.h"
#include "libraries/libraries.h"

#define HANDLE "MIOpen handle"

extern const SimApi api __attribute__((visibility("hidden")));

#endif
