sluice_add_test(dataplane_test
                SOURCES compression_test.cpp connection_test.cpp encryption_test.cpp
                        reactor_test.cpp rig.cpp shm_test.cpp sockets_test.cpp
                LIBRARIES sluice_conformance sluice_dataplane_shm sluice_dataplane_sockets fmt::fmt
                          PkgConfig::OpenSSL)
add_dependencies(dataplane_test sluice_planes)

add_subdirectory(rdma)
add_subdirectory(softroce)
