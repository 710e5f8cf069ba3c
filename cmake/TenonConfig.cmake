# What find_package(Tenon) gives:
#
#   Tenon::tenon     libtenon, for a program that embeds it
#   Tenon::sdk       plugin.h and the SDK, for a plugin; it does not link libtenon
#   Tenon::headers   tenon.h and plugin.h alone
#   tenon_add_plugin and tenon_embed_text

include(CMakeFindDependencyMacro)
find_dependency(Threads)
# Where /lib is a link to /usr/lib, the prefix cannot be told from the link's path.
get_filename_component(_tenon_folder "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
include("${_tenon_folder}/TenonTargets.cmake")
unset(_tenon_folder)
include("${CMAKE_CURRENT_LIST_DIR}/TenonEmbed.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/TenonPlugin.cmake")
