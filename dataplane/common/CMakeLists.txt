add_library(sluice_dataplane_common STATIC regions.cpp
  ../connection/acceptor.cpp ../connection/connector.cpp ../connection/handshake.cpp
  ../connection/reactor.cpp ../connection/socket.cpp ../connection/writer_connection.cpp)
target_include_directories(sluice_dataplane_common SYSTEM PRIVATE "${ASIO_INCLUDE_DIR}")
# The host serializes all calls, so Asio needs no fences.
target_compile_definitions(sluice_dataplane_common PRIVATE ASIO_NO_DEPRECATED
                                                           ASIO_DISABLE_FENCED_BLOCK)
target_link_libraries(sluice_dataplane_common PUBLIC sluice_base sluice_plugin_api
                                              PRIVATE PkgConfig::Sodium Threads::Threads)
