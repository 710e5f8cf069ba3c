# What `cmake --install` gives, and the packages through which other projects find it. Nothing that
# is installed names its prefix, so that can be moved. The build folder has the same packages.

include(CMakePackageConfigHelpers)

set_target_properties(tenon-headers PROPERTIES EXPORT_NAME headers)
set_target_properties(tenon-sdk PROPERTIES EXPORT_NAME sdk)
install(TARGETS tenon tenon-headers tenon-sdk EXPORT TenonTargets)
install(DIRECTORY core/include/tenon TYPE INCLUDE)
install(DIRECTORY backends/sdk DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tenon
        FILES_MATCHING PATTERN *.h PATTERN trials.h EXCLUDE PATTERN samples.h EXCLUDE)

# The way from one installed folder to another.
function(tenon_relative_path variable from to)
  file(RELATIVE_PATH path ${from} ${to})
  set(${variable} ${path} PARENT_SCOPE)
endfunction()

if(TENON_BUILD_COMMAND)
  tenon_relative_path(to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(tenon-command PROPERTIES INSTALL_RPATH "$ORIGIN/${to_library}")
  install(TARGETS tenon-command)
endif()

# The demo is not among the documents, which small systems leave out.
if(TENON_IS_TOP_LEVEL AND NOT SKBUILD)
  set(documents ${CMAKE_INSTALL_DATAROOTDIR}/doc/tenon)
  install(FILES README.md LICENSE DESTINATION ${documents})
  install(FILES cmake/debian/copyright DESTINATION ${documents})
  install(DIRECTORY docs DESTINATION ${documents})
  install(FILES examples/spirals.hlo examples/embed.c
          DESTINATION ${CMAKE_INSTALL_DATADIR}/tenon/examples)
endif()

# ---- find_package(Tenon) -------------------------------------------------------------------------

set(package ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/cmake/Tenon)
set(installed_package ${CMAKE_INSTALL_LIBDIR}/cmake/Tenon)
foreach(name Config Embed Plugin)
  configure_file(cmake/Tenon${name}.cmake ${package}/Tenon${name}.cmake COPYONLY)
endforeach()
# What is built against one version works with the later ones of the same major number.
write_basic_package_version_file(${package}/TenonConfigVersion.cmake COMPATIBILITY SameMajorVersion)
export(EXPORT TenonTargets NAMESPACE Tenon:: FILE ${package}/TenonTargets.cmake)
install(EXPORT TenonTargets NAMESPACE Tenon:: DESTINATION ${installed_package})
install(FILES ${package}/TenonConfig.cmake ${package}/TenonConfigVersion.cmake
              ${package}/TenonEmbed.cmake ${package}/TenonPlugin.cmake
        DESTINATION ${installed_package})

# ---- pkg-config ----------------------------------------------------------------------------------

function(tenon_pkg_config folder headers sdk_headers)
  foreach(name tenon tenon-sdk)
    configure_file(cmake/${name}.pc.in ${folder}/${name}.pc @ONLY)
  endforeach()
endfunction()

tenon_pkg_config(${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/pkgconfig ${PROJECT_SOURCE_DIR}/core/include
                 ${PROJECT_SOURCE_DIR}/backends)
tenon_relative_path(to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
tenon_pkg_config(${PROJECT_BINARY_DIR}/to-install/pkgconfig "\${libdir}/${to_headers}"
                 "\${includedir}/tenon")
install(DIRECTORY ${PROJECT_BINARY_DIR}/to-install/pkgconfig TYPE LIB)
