# Programs of their own, which use the shared library as an embedder does.
add_library(test-scenario STATIC scenario.c)
target_link_libraries(test-scenario PUBLIC tenon Threads::Threads)
target_compile_definitions(test-scenario PRIVATE TEST_PLUGINS="${PROJECT_BINARY_DIR}/tests/plugins")
add_dependencies(test-scenario tenon-cpu tenon-interp)

add_executable(test-threads threads.c)
target_link_libraries(test-threads PRIVATE test-scenario)
add_test(NAME threads_cpu COMMAND test-threads cpu 96)
add_test(NAME threads_cuda COMMAND test-threads cuda 8)
add_test(NAME threads_rocm COMMAND test-threads rocm 8)
set_tests_properties(threads_cuda threads_rocm PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/gpusim)

# These replace malloc, as the sanitizers do.
if(NOT TENON_SANITIZE)
  foreach(name faults flat warm_run)
    add_executable(test-${name} ${name}.c allocator.c)
    target_link_libraries(test-${name} PRIVATE test-scenario)
    set_target_properties(test-${name} PROPERTIES ENABLE_EXPORTS ON C_VISIBILITY_PRESET default)
  endforeach()
  add_test(NAME faults COMMAND test-faults)
  add_test(NAME flat COMMAND test-flat)
  add_test(NAME warm_run COMMAND test-warm_run ${PROJECT_SOURCE_DIR}/examples/spirals.hlo)
endif()
