add_executable(embed embed.c)
target_link_libraries(embed PRIVATE Tenon::tenon)
add_dependencies(embed tenon-cpu tenon-interp)

# It shares the command's reader of safetensors, which needs Jansson.
if(TENON_BUILD_COMMAND)
  add_executable(gpt2 gpt2/generate.c)
  target_link_libraries(gpt2 PRIVATE Tenon::tenon tenon-safetensors)
  add_dependencies(gpt2 tenon-cpu tenon-interp)
endif()
