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

set(only_rdma destinations discarding bare_loop)
add_conformance_test(sockets PLUGIN $<TARGET_FILE:sluice_plane_sockets> LABEL threaded
                     LACKS mapping mapping_outlives_writer survey ${only_rdma})
add_conformance_test(sockets_encrypted PLUGIN $<TARGET_FILE:sluice_plane_sockets> LABEL unit
                     ARGUMENTS encrypted compressed LACKS mapping mapping_outlives_writer survey ${only_rdma})
add_conformance_test(shm PLUGIN $<TARGET_FILE:sluice_plane_shm> LABEL threaded
                     LACKS memory_without_a_file counting endpoints survey rails ${only_rdma})

sluice_add_test(broken_plugins_test SOURCES broken_plugins_test.cpp LIBRARIES sluice_conformance)
add_dependencies(broken_plugins_test sluice_planes)

add_conformance_test(example PLUGIN libsluice_plane_procfs.so LABEL unit
                     LAUNCHER "${CMAKE_CURRENT_SOURCE_DIR}/outside-the-tree"
                     LACKS memory_without_a_file wrong_secret mapping mapping_outlives_writer
                           forgetting counting required_encryption endpoints description survey
                           rails ${only_rdma})

# add_fabric_conformance(NAME PROVIDER [VARIABLE=value]...) runs the rdma plane on the libfabric that
# it was built against, and the same binaries on libfabric 2.
function(add_fabric_conformance name provider)
  set(rdma PLUGIN $<TARGET_FILE:sluice_plane_rdma>
           LACKS wrong_secret mapping mapping_outlives_writer required_encryption endpoints)
  string(REPLACE ";" "$<SEMICOLON>" provider "${provider}")
  set(built_provider "${provider}")
  # libfabric 1.16 and 1.17 have another name for their native TCP provider.
  if(provider STREQUAL tcp AND Fabric_VERSION VERSION_LESS 1.18)
    set(built_provider net)
  endif()
  add_conformance_test(rdma.${name} ${rdma} LABEL unit LAUNCHER env ${ARGN}
                       ARGUMENTS provider=${built_provider})
  if(NOT SLUICE_SANITIZE)
    add_conformance_test(libfabric2.${name} ${rdma} LABEL libfabric2
                         LAUNCHER env ${ARGN} "${CMAKE_CURRENT_SOURCE_DIR}/on-libfabric2"
                         ARGUMENTS provider=${provider} libfabric=2)
  endif()
endfunction()

if(TARGET sluice_plane_rdma)
  add_fabric_conformance(tcp_rxm "tcp;ofi_rxm" "${excuse_libfabric}")
  add_fabric_conformance(tcp tcp "${excuse_libfabric}")
  add_fabric_conformance(sockets sockets)
  add_fabric_conformance(shm shm)
  add_fabric_conformance(shm_without_cma shm FI_SHM_DISABLE_CMA=1)
  add_fabric_conformance(udp_rxd "udp;ofi_rxd")
endif()
