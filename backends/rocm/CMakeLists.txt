tenon_gpu_plugin(rocm ${TENON_HIP_INCLUDE_DIRS})
target_compile_definitions(tenon-rocm PRIVATE __HIP_PLATFORM_AMD__)
