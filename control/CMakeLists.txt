set(generated "${PROJECT_BINARY_DIR}/generated")
add_custom_command(
  OUTPUT "${generated}/control/wire_generated.h"
  COMMAND "${FLATC_PROGRAM}" --cpp --scoped-enums -o "${generated}/control"
          "${CMAKE_CURRENT_SOURCE_DIR}/wire.fbs"
  DEPENDS wire.fbs
  COMMENT "Generating the wire protocol's header")

add_library(sluice_control STATIC
  "${generated}/control/wire_generated.h"
  beacon.cpp catalog.cpp collective.cpp contact.cpp contact_file.cpp dialer.cpp dispatcher.cpp
  error.cpp failure.cpp gatekeeper.cpp hub.cpp ledger.cpp log.cpp network.cpp ring.cpp
  spare_memory.cpp subscription.cpp switchboard.cpp system.cpp uplink.cpp wait.cpp zeromq.cpp)
target_include_directories(sluice_control PUBLIC include "${PROJECT_SOURCE_DIR}")
target_include_directories(sluice_control SYSTEM
  PUBLIC "${generated}" "${FLATBUFFERS_INCLUDE_DIR}" PRIVATE "${CPPZMQ_INCLUDE_DIR}")
target_link_libraries(sluice_control
  PUBLIC sluice_base fmt::fmt
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::ZeroMQ PkgConfig::Sodium)
# A prebuilt spdlog, such as conda-forge's, can need a newer C++ runtime than the site's compiler.
target_link_libraries(sluice_control PRIVATE spdlog::spdlog_header_only)

install(DIRECTORY include/sluice TYPE INCLUDE)
