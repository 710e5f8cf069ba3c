tenon_sources(sources .)
list(FILTER sources EXCLUDE REGEX "plugin.c$")
add_library(tenon-interpreter STATIC ${sources})
target_link_libraries(tenon-interpreter PUBLIC tenon-sdk m)

tenon_plugin(interp tenon-interpreter)
