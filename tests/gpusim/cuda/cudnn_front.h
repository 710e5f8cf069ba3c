// What the two files of libcudnn share.

#ifndef GPUSIM_CUDNN_FRONT_H
#define GPUSIM_CUDNN_FRONT_H

#include <cudnn.h>

#include "libraries/libraries.h"

#define HANDLE "cuDNN handle"

extern const SimApi api __attribute__((visibility("hidden")));

#endif
