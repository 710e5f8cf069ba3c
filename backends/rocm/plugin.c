// The rocm plugin: AMD's GPUs through the HIP runtime, hiprtc, rocBLAS and MIOpen.

#include "rocm/rocm_vendor.h"

const tenon_plugin *tenon_plugin_entry(const tenon_host *host) {
    static const Vendor amd = {&hip_driver, &hiprtc_compiler, {&rocblas_library, &miopen_library}};
    return gpu_plugin(host, &amd);
}
