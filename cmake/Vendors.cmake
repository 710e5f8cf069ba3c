# Finds the GPU vendors' headers, or says which plugin is left out. Their libraries are opened at
# run time, and not looked for here. Sets TENON_CUDA_INCLUDE_DIRS and TENON_HIP_INCLUDE_DIRS.

set(TENON_VENDOR_ROOTS "" CACHE STRING "More folders whose `include` has CUDA's or HIP's headers")

# `make test` leaves NVIDIA's own packages in the build folder, which its sanitized build is inside.
file(GLOB packages ${PROJECT_BINARY_DIR}/vendor/nvidia/* ${PROJECT_BINARY_DIR}/../vendor/nvidia/*)
set(roots ${TENON_VENDOR_ROOTS} $ENV{CUDA_HOME} /usr/local/cuda $ENV{ROCM_PATH} /opt/rocm ${packages})

function(tenon_find_headers variable plugin)
  set(folders "")
  foreach(header ${ARGN})
    string(MAKE_C_IDENTIFIER "TENON_FOLDER_OF_${header}" found)
    find_path(${found} ${header} HINTS ${roots} PATH_SUFFIXES include)
    mark_as_advanced(${found})
    if(NOT ${found})
      message(STATUS "Leaving out the ${plugin} plugin: ${header} was not found. `make test` "
                     "installs it; or name the folder above its `include` in TENON_VENDOR_ROOTS.")
      set(${variable} "" PARENT_SCOPE)
      return()
    endif()
    list(APPEND folders ${${found}})
  endforeach()
  list(REMOVE_DUPLICATES folders)
  set(${variable} ${folders} PARENT_SCOPE)
endfunction()

tenon_find_headers(TENON_CUDA_INCLUDE_DIRS cuda cuda.h nvrtc.h cublasLt.h cudnn.h crt/host_defines.h)
tenon_find_headers(TENON_HIP_INCLUDE_DIRS rocm hip/hip_runtime_api.h hip/hiprtc.h)
