find_path(ZIP_INCLUDE_DIR zip.h REQUIRED)
find_library(ZIP_LIBRARY zip REQUIRED)
find_path(JANSSON_INCLUDE_DIR jansson.h REQUIRED)
find_library(JANSSON_LIBRARY jansson REQUIRED)

# examples/gpt2 shares this.
add_library(tenon-safetensors STATIC safetensors.c)
target_include_directories(tenon-safetensors INTERFACE .)
target_include_directories(tenon-safetensors SYSTEM PUBLIC ${JANSSON_INCLUDE_DIR})
target_link_libraries(tenon-safetensors PUBLIC tenon ${JANSSON_LIBRARY})

tenon_sources(sources . ../conform ../diff)
list(FILTER sources EXCLUDE REGEX "/safetensors.c$")
add_executable(tenon-command ${sources})
set_target_properties(tenon-command PROPERTIES OUTPUT_NAME tenon)
target_include_directories(tenon-command SYSTEM PRIVATE ${ZIP_INCLUDE_DIR} ${JANSSON_INCLUDE_DIR})
target_include_directories(tenon-command PRIVATE ..)
target_link_libraries(tenon-command PRIVATE tenon tenon-safetensors ${ZIP_LIBRARY} m
                      ${CMAKE_DL_LIBS} Threads::Threads)
add_dependencies(tenon-command tenon-cpu tenon-interp)
