add_executable(embed embed.c)
target_link_libraries(embed PRIVATE Tenon::tenon)
add_dependencies(embed tenon-cpu tenon-interp)

# It shares the command's reader of safetensors, which needs Jansson.
if(TENON_BUILD_COMMAND)
  add_executable(gpt2 gpt2/generate.c)
  target_link_libraries(gpt2 PRIVATE Tenon::tenon tenon-safetensors)
  add_dependencies(gpt2 tenon-cpu tenon-interp)
endif()

# opencl is a project of its own. It is compiled here only to be checked and linted.
if(TENON_BUILD_TESTS)
  find_package(OpenCL QUIET)
  if(OpenCL_FOUND)
    tenon_sources(sources opencl)
    add_library(example-opencl OBJECT ${sources})
    target_link_libraries(example-opencl PRIVATE tenon-sdk OpenCL::OpenCL)
  else()
    message(STATUS "Leaving out examples/opencl: OpenCL was not found. `make test` installs it.")
  endif()
endif()
