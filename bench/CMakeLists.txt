add_executable(bench-gemm gemm.c)
target_link_libraries(bench-gemm PRIVATE tenon ${CMAKE_DL_LIBS} m)
