# A library of its own, so that the tests can speak the protocol too.
add_library(sluice_dataplane_shm STATIC address.cpp grant.cpp mapping.cpp reader.cpp writer.cpp)
target_link_libraries(sluice_dataplane_shm PUBLIC sluice_dataplane_connection)

sluice_add_plane(shm plugin.cpp)
target_link_libraries(sluice_plane_shm PRIVATE sluice_dataplane_shm)
