# Manifests name files by their path, so a library has one name and folder in every configuration.
function(tenon_place_library target folder)
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${folder}")
  foreach(configuration ${CMAKE_BUILD_TYPE} ${CMAKE_CONFIGURATION_TYPES})
    string(TOUPPER ${configuration} configuration)
    set_target_properties(${target} PROPERTIES ${configuration}_POSTFIX ""
                          LIBRARY_OUTPUT_DIRECTORY_${configuration} "${folder}")
  endforeach()
endfunction()

# tenon_add_plugin(NAME SOURCE...) builds the target tenon-NAME, and copies the manifest NAME.plugin
# to plugins.d beside it: in the project's build folder or, where Tenon is part of the same build,
# among Tenon's own plugins. Installed into Tenon's prefix, it is found with no TENON_PLUGIN_PATH.
function(tenon_add_plugin name)
  get_target_property(destination Tenon::sdk TENON_PLUGIN_DESTINATION)
  get_target_property(folder Tenon::sdk TENON_PLUGIN_DIRECTORY)
  if(NOT folder)
    set(folder "${PROJECT_BINARY_DIR}")
  endif()

  set(target "tenon-${name}")
  add_library(${target} MODULE ${ARGN})
  target_link_libraries(${target} PRIVATE Tenon::sdk)
  set_target_properties(${target} PROPERTIES C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden)
  tenon_place_library(${target} "${folder}")
  configure_file("${name}.plugin" "${folder}/plugins.d/${name}.plugin" COPYONLY)
  install(TARGETS ${target} DESTINATION "${destination}")
  install(FILES "${name}.plugin" DESTINATION "${destination}/plugins.d")
endfunction()
