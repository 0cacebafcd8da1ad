set(generated "${PROJECT_BINARY_DIR}/generated")
add_custom_command(
  OUTPUT "${generated}/control/protocol/wire_generated.h"
  COMMAND "${FLATC_PROGRAM}" --cpp --scoped-enums --gen-all -o "${generated}/control/protocol"
          "${CMAKE_CURRENT_SOURCE_DIR}/protocol/wire.fbs"
  DEPENDS protocol/wire.fbs protocol/stored.fbs
  COMMENT "Generating the wire protocol's header")

add_library(sluice_control STATIC
  "${generated}/control/protocol/wire_generated.h"
  client/reader_protocol.cpp
  collective/beat.cpp collective/beat_socket.cpp collective/collective.cpp
  collective/rank_directory.cpp collective/rank_health.cpp collective/rank_watch.cpp
  collective/warning_relay.cpp
  link/authenticator.cpp link/client_link.cpp link/client_session.cpp link/dialer.cpp
  link/ordered_channel.cpp link/redialer.cpp link/ring.cpp link/server_link.cpp
  link/server_session.cpp link/session_keeper.cpp link/tcp_state.cpp link/writer_locator.cpp
  link/zeromq.cpp
  protocol/catalog.cpp
  queue/ledger.cpp
  rendezvous/contact.cpp rendezvous/contact_file.cpp rendezvous/knock.cpp
  rendezvous/tcp_endpoint.cpp
  server/control_server.cpp server/writer_protocol.cpp)
target_include_directories(sluice_control SYSTEM
  PUBLIC "${generated}" "${FLATBUFFERS_INCLUDE_DIR}" PRIVATE "${CPPZMQ_INCLUDE_DIR}")
target_link_libraries(sluice_control
  PUBLIC sluice_runtime
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::ZeroMQ PkgConfig::Sodium)
