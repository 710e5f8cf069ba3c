// The cuda plugin: NVIDIA's GPUs through the Driver API, NVRTC, cuBLASLt and cuDNN.

#include "cuda/cuda_vendor.h"

const tenon_plugin *tenon_plugin_entry(const tenon_host *host) {
    static const Vendor nvidia = {
        &cuda_driver, &nvrtc_compiler, {&cublaslt_library, &cudnn_library}};
    return gpu_plugin(host, &nvidia);
}
