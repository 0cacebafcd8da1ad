sluice_add_plane(rdma advice.cpp candidates.cpp channel.cpp close_together.cpp devices.cpp
                 doorbell.cpp endpoint.cpp fabric.cpp hang_up.cpp job_key.cpp pipeline.cpp plugin.cpp
                 provider.cpp reader.cpp selection.cpp served_memory.cpp verified_read.cpp wire.cpp
                 writer.cpp)
target_link_libraries(sluice_plane_rdma PRIVATE sluice_dataplane_common PkgConfig::Fabric
                                                PkgConfig::Sodium fmt::fmt)
if(Verbs_FOUND)
  target_compile_definitions(sluice_plane_rdma PRIVATE SLUICE_HAVE_VERBS)
  target_link_libraries(sluice_plane_rdma PRIVATE PkgConfig::Verbs)
endif()
