# The text that goes before all generated kernels, as a C array.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS generate/prelude.cu)
file(READ generate/prelude.cu bytes HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes ${bytes})
file(CONFIGURE OUTPUT prelude.c CONTENT "const char kernel_prelude[] = {${bytes}0};\n")

tenon_sources(sources . generate)
add_library(tenon-gpu STATIC ${sources} ${CMAKE_CURRENT_BINARY_DIR}/prelude.c)
target_link_libraries(tenon-gpu PUBLIC tenon-sdk ${CMAKE_DL_LIBS})

# A plugin from the bindings in the current folder, and the vendor's headers.
function(tenon_gpu_plugin name)
  tenon_sources(sources .)
  list(FILTER sources EXCLUDE REGEX "plugin.c$")
  tenon_plugin(${name} tenon-gpu)
  target_sources(tenon-${name} PRIVATE ${sources})
  target_include_directories(tenon-${name} SYSTEM PRIVATE ${ARGN})
  # After LD_LIBRARY_PATH, libraries are looked for beside the headers that were used.
  set(folders ${ARGN})
  list(FILTER folders EXCLUDE REGEX "^/usr/include")
  list(TRANSFORM folders REPLACE "/include$" "/lib" OUTPUT_VARIABLE libs)
  list(TRANSFORM folders REPLACE "/include$" "/lib64" OUTPUT_VARIABLE libs64)
  set_target_properties(tenon-${name} PROPERTIES BUILD_RPATH "${libs};${libs64}")
endfunction()
