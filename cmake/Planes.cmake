set(SLUICE_PLANE_DIR "${PROJECT_BINARY_DIR}/lib/sluice")

# Everything that streams depends on this target.
add_custom_target(sluice_planes)

# sluice_add_plane(NAME SOURCE...) builds and installs libsluice_plane_NAME.so.
function(sluice_add_plane name)
  set(target sluice_plane_${name})
  add_library(${target} MODULE ${ARGN})
  target_link_libraries(${target} PRIVATE sluice_plugin_api)
  target_link_options(${target} PRIVATE
                      "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/plane.map")
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${SLUICE_PLANE_DIR}"
                                             INSTALL_RPATH_USE_LINK_PATH ON)
  add_dependencies(sluice_planes ${target})
  install(TARGETS ${target} LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}/sluice")
endfunction()
