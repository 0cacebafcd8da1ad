add_executable(conformance_test conformance_test.cpp)
target_compile_options(conformance_test PRIVATE -O0)
target_link_libraries(conformance_test PRIVATE sluice_conformance GTest::gtest ${CMAKE_DL_LIBS})
add_dependencies(conformance_test sluice_planes)
add_dependencies(sluice_threaded_tests conformance_test)

# add_conformance_test(NAME PLUGIN file [LAUNCHER command...] [ARGUMENTS ...] [LACKS check...]
#                      [LABEL label]) runs the whole suite in one process.
function(add_conformance_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "PLUGIN;LABEL" "LAUNCHER;ARGUMENTS;LACKS")
  list(TRANSFORM test_LACKS PREPEND lacks=)
  add_test(NAME conformance.${name}
           COMMAND ${test_LAUNCHER} $<TARGET_FILE:conformance_test> ${test_PLUGIN} ${test_ARGUMENTS}
                   ${test_LACKS})
  set_tests_properties(conformance.${name} PROPERTIES LABELS ${test_LABEL} TIMEOUT 300)
endfunction()

add_conformance_test(sockets PLUGIN $<TARGET_FILE:sluice_plane_sockets> LABEL threaded
                     LACKS mapping mapping_outlives_writer survey)
add_conformance_test(shm PLUGIN $<TARGET_FILE:sluice_plane_shm> LABEL threaded
                     LACKS memory_without_a_file survey)

sluice_add_test(broken_plugins_test SOURCES broken_plugins_test.cpp LIBRARIES sluice_conformance)
add_dependencies(broken_plugins_test sluice_planes)

add_conformance_test(example PLUGIN libsluice_plane_procfs.so LABEL unit
                     LAUNCHER "${CMAKE_CURRENT_SOURCE_DIR}/outside-the-tree"
                     LACKS memory_without_a_file wrong_secret mapping mapping_outlives_writer
                           forgetting description survey)
