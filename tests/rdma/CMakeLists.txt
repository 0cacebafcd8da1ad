if(NOT TARGET sluice_plane_rdma)
  return()
endif()

if(rapidcheck_FOUND)
  sluice_add_test(rdma_provider_test LIBRARIES rapidcheck
                  SOURCES provider_test.cpp "${PROJECT_SOURCE_DIR}/dataplane/rdma/provider.cpp")
endif()

# The program exports the stand-in's entry points, so the plugin finds them before the real ones.
sluice_add_test(rdma_stand_in_test LIBRARIES sluice_conformance PkgConfig::Fabric fmt::fmt
                SOURCES job_key_test.cpp reads_test.cpp selection_test.cpp poses.cpp
                        stand_in_discovery.cpp stand_in_set_up.cpp stand_in_transfers.cpp)
set_target_properties(rdma_stand_in_test PROPERTIES ENABLE_EXPORTS ON)
add_dependencies(rdma_stand_in_test sluice_planes)

sluice_add_test(rdma_libfabric_test SOURCES libfabric_test.cpp
                LIBRARIES sluice_conformance fmt::fmt)
add_dependencies(rdma_libfabric_test sluice_planes)
