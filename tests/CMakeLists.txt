find_package(PkgConfig REQUIRED)
pkg_check_modules(CRITERION REQUIRED IMPORTED_TARGET criterion)

add_subdirectory(plugins)

tenon_sources(sources support random)
list(FILTER sources EXCLUDE REGEX "main.c$")
add_library(test-support STATIC ${sources})
target_include_directories(test-support PUBLIC .)
target_link_libraries(test-support PUBLIC tenon-core)
target_compile_definitions(test-support PUBLIC
  BUILT_PLUGINS="${TENON_PLUGIN_DIRECTORY}/plugins.d"
  TEST_PLUGINS="${CMAKE_CURRENT_BINARY_DIR}/plugins"
  SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
add_dependencies(test-support tenon-cpu tenon-interp test-plugins)

tenon_sources(sources unit)
add_executable(test-unit ${sources})
target_link_libraries(test-unit PRIVATE test-support tenon-core tenon-cpu-machine PkgConfig::CRITERION)
foreach(source ${sources})
  get_filename_component(suite ${source} NAME_WE)
  add_test(NAME ${suite} COMMAND test-unit --filter ${suite}/*)
  # Criterion counts a test that leaks as passed, unless the sanitizer aborts.
  set_tests_properties(${suite} PROPERTIES ENVIRONMENT ASAN_OPTIONS=abort_on_error=1
                       FAIL_REGULAR_EXPRESSION "Tested: 0")
endforeach()

# Runs any range of random programs, and prints one: for long runs and for debugging.
add_executable(random-programs random/main.c)
target_link_libraries(random-programs PRIVATE test-support tenon-core)

# It replaces malloc, as the sanitizers do.
if(NOT TENON_SANITIZE)
  add_executable(test-warm-run warm_run.c)
  target_link_libraries(test-warm-run PRIVATE tenon)
  set_target_properties(test-warm-run PROPERTIES ENABLE_EXPORTS ON C_VISIBILITY_PRESET default)
  add_test(NAME warm_run COMMAND test-warm-run ${PROJECT_SOURCE_DIR}/examples/spirals.hlo)
endif()
