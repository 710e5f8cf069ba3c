add_executable(bench-gemm gemm.c)
target_link_libraries(bench-gemm PRIVATE tenon ${CMAKE_DL_LIBS} m)

# The packer is hidden in the shared library.
add_executable(bench-pack pack.c)
target_link_libraries(bench-pack PRIVATE tenon-core)
