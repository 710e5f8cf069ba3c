tenon_gpu_plugin(cuda ${TENON_CUDA_INCLUDE_DIRS})
