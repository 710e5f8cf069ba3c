# A project that uses Tenon: an installed one or, given TENON_CHECKOUT, one that it builds itself.
# The tests copy embed.c and plugin.c here.

cmake_minimum_required(VERSION 3.20)
project(outside LANGUAGES C CXX)

# Settings that suit many a project, and would break Tenon's own files.
add_compile_options(-ffast-math)
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_DEBUG_POSTFIX -debug)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY_DEBUG ${PROJECT_BINARY_DIR}/debug)

if(TENON_CHECKOUT)
  include(FetchContent)
  FetchContent_Declare(Tenon SOURCE_DIR ${TENON_CHECKOUT})
  FetchContent_MakeAvailable(Tenon)
else()
  find_package(Tenon 0.1 REQUIRED)
endif()

add_executable(demo embed.c)
target_link_libraries(demo PRIVATE Tenon::tenon)
add_executable(square square.cpp)
target_link_libraries(square PRIVATE Tenon::tenon)
tenon_add_plugin(outsider plugin.c)
install(TARGETS demo square)
set_target_properties(demo square PROPERTIES INSTALL_RPATH "$ORIGIN/../lib" UNITY_BUILD OFF)
