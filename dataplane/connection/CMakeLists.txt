# Authenticated connections and their event loop, for the shm and sockets planes.
add_library(sluice_dataplane_connection STATIC acceptor.cpp connector.cpp handshake.cpp reactor.cpp
                                               socket.cpp writer_connection.cpp)
target_link_libraries(sluice_dataplane_connection PUBLIC sluice_dataplane_common
                                                  PRIVATE PkgConfig::Sodium)
