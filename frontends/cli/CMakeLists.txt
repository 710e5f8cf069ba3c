find_package(PkgConfig REQUIRED)
pkg_check_modules(ZIP REQUIRED IMPORTED_TARGET libzip)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

tenon_sources(sources .)
add_executable(tenon-command ${sources})
set_target_properties(tenon-command PROPERTIES OUTPUT_NAME tenon)
target_link_libraries(tenon-command PRIVATE tenon PkgConfig::ZIP PkgConfig::JANSSON m)
add_dependencies(tenon-command tenon-cpu tenon-interp)
