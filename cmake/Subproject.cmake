# Undoes those settings of an enclosing project that would break Tenon. All of this holds for
# Tenon's own folders only.

# With no build type the kernels would not be optimised. A level in the project's own flags wins.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_C_FLAGS "${CMAKE_C_FLAGS_RELEASE} ${CMAKE_C_FLAGS}")
endif()

# Programs compute with NaNs, infinities and signed zeros. In the other order, clang warns.
add_compile_options(-ffp-contract=off -fno-fast-math)

# Files have static names in common.
set(CMAKE_UNITY_BUILD OFF)
