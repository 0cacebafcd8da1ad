if(NOT TARGET sluice_plane_rdma)
  return()
endif()

if(rapidcheck_FOUND)
  set(discovery "${PROJECT_SOURCE_DIR}/dataplane/rdma/discovery")
  sluice_add_test(rdma_provider_test LIBRARIES rapidcheck sluice_base PkgConfig::Fabric
                  SOURCES provider_test.cpp quirks_test.cpp
                          "${discovery}/provider.cpp" "${discovery}/quirks.cpp")
endif()

# The program exports the stand-in's entry points, so the plugin finds them before the real ones.
sluice_add_test(rdma_stand_in_test LIBRARIES sluice sluice_conformance PkgConfig::Fabric fmt::fmt
                SOURCES job_key_test.cpp reads_test.cpp selection_test.cpp stream_test.cpp poses.cpp
                        topology_test.cpp stand_in_discovery.cpp stand_in_set_up.cpp
                        stand_in_transfers.cpp)
set_target_properties(rdma_stand_in_test PROPERTIES ENABLE_EXPORTS ON)
add_dependencies(rdma_stand_in_test sluice_planes)

sluice_add_test(rdma_libfabric_test SOURCES libfabric_test.cpp
                LIBRARIES sluice_conformance fmt::fmt ENVIRONMENT "${excuse_libfabric}")
add_dependencies(rdma_libfabric_test sluice_planes)

if(MPI_CXX_FOUND AND NOT SLUICE_SANITIZE)
  add_executable(rdma_mpi_stream mpi_stream.cpp)
  target_link_libraries(rdma_mpi_stream PRIVATE sluice MPI::MPI_CXX fmt::fmt)
  add_dependencies(rdma_mpi_stream sluice_planes)
  add_test(NAME Libfabric.SharedWithOpenMpi
           COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/beside-mpi" $<TARGET_FILE:rdma_mpi_stream>
                   "tcp$<SEMICOLON>ofi_rxm" 2 2 9 6)
  set_tests_properties(Libfabric.SharedWithOpenMpi PROPERTIES LABELS unit TIMEOUT 120)
endif()
