// The parts of the rocm plugin.

#ifndef TENON_ROCM_ROCM_VENDOR_H
#define TENON_ROCM_ROCM_VENDOR_H

#include "gpu/loader.h"
#include "gpu/vendor.h"

extern const Driver hip_driver;
extern const KernelCompiler hiprtc_compiler;
extern const Library rocblas_library, miopen_library;

typedef struct HipVersion {
    int major, minor;
} HipVersion;

// Loads the HIP runtime, which needs no device. The other libraries must be of its release.
tenon_status hip_load(HipVersion *out_version, tenon_error *error);

#endif
