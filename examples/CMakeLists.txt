add_executable(embed embed.c)
target_link_libraries(embed PRIVATE Tenon::tenon)
add_dependencies(embed tenon-cpu tenon-interp)
