sluice_add_plane(rdma plugin.cpp
  discovery/advice.cpp discovery/candidates.cpp discovery/devices.cpp discovery/job_key.cpp
  discovery/libfabric.cpp discovery/provider.cpp discovery/quirks.cpp discovery/ranking.cpp
  discovery/topology.cpp
  fabric/close_together.cpp fabric/device_selector.cpp fabric/domain.cpp fabric/doorbell.cpp
  fabric/endpoint.cpp fabric/exact_access.cpp fabric/hang_up.cpp fabric/verified_read.cpp
  fabric/wire.cpp
  read/bare_loop.cpp read/paths.cpp read/pipeline.cpp read/read_endpoint.cpp read/reader.cpp
  serve/served_memory.cpp serve/serving_endpoint.cpp serve/writer.cpp)
target_link_libraries(sluice_plane_rdma PRIVATE sluice_dataplane_common PkgConfig::Fabric
                                                PkgConfig::Sodium fmt::fmt ${CMAKE_DL_LIBS})
if(Verbs_FOUND)
  target_compile_definitions(sluice_plane_rdma PRIVATE SLUICE_HAVE_VERBS)
  target_link_libraries(sluice_plane_rdma PRIVATE PkgConfig::Verbs)
endif()
