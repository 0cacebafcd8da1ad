if(SLUICE_SANITIZE OR NOT TARGET rdma_mpi_stream OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  return()
endif()

add_executable(rdma_remote_write remote_write.cpp "${PROJECT_SOURCE_DIR}/dataplane/rdma/fabric/wire.cpp")
target_compile_options(rdma_remote_write PRIVATE -O0)
target_compile_definitions(rdma_remote_write PRIVATE SLUICE_PLANE_DIR="${SLUICE_PLANE_DIR}")
target_link_libraries(rdma_remote_write PRIVATE sluice_conformance sluice_dataplane_common
                                                PkgConfig::Fabric fmt::fmt)

# One boot serves every case. The guest hides /tmp, where either tree may lie.
add_test(NAME softroce
         COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/softroce-run" --no-ip-nic --second-nic --timeout 840
                 --keep "${PROJECT_SOURCE_DIR}" --keep "${PROJECT_BINARY_DIR}"
                 "${CMAKE_CURRENT_SOURCE_DIR}/cases" "${PROJECT_BINARY_DIR}")
set_tests_properties(softroce PROPERTIES LABELS softroce TIMEOUT 900 PROCESSORS 2)
