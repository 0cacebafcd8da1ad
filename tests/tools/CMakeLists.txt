include(../support/Scenarios.cmake)

add_executable(sluice_odd_writer odd_writer.cpp)
target_link_libraries(sluice_odd_writer PRIVATE sluice::sluice)
target_compile_options(sluice_odd_writer PRIVATE -O0)

add_library(sluice_plane_unruly MODULE unruly_plane.c)
target_link_libraries(sluice_plane_unruly PRIVATE sluice_plugin_api ${CMAKE_DL_LIBS})
target_compile_definitions(sluice_plane_unruly PRIVATE _GNU_SOURCE
                           REAL_PLANE="${SLUICE_PLANE_DIR}/libsluice_plane_sockets.so")
set_target_properties(sluice_plane_unruly
                      PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/unruly")

sluice_add_scenarios()
