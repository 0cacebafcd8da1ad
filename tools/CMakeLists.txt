add_subdirectory(conformance)

# Only this library depends on MPI.
if(MPI_CXX_FOUND)
  add_library(sluice_cli_launch STATIC common/mpi_group.cpp)
  target_link_libraries(sluice_cli_launch PRIVATE MPI::MPI_CXX)
else()
  add_library(sluice_cli_launch STATIC common/no_mpi.cpp)
endif()

add_executable(sluice_cli
  main.cpp command_line.cpp
  bench/bench.cpp bench/field.cpp bench/workload.cpp
  common/child.cpp common/interruption.cpp common/process_group.cpp common/terminal.cpp
  common/units.cpp
  conformance/check_plugin.cpp
  conntest/connector.cpp conntest/conntest.cpp conntest/diagnosis.cpp conntest/listener.cpp
  conntest/bare_loop.cpp conntest/output.cpp conntest/report.cpp conntest/site_report.cpp
  inspect/ls.cpp inspect/pace.cpp inspect/status_json.cpp inspect/status_text.cpp inspect/watch.cpp
  probe/host_report.cpp probe/probe.cpp probe/trial.cpp
  record/record.cpp relay/relay.cpp relay/server.cpp relay/tunnel.cpp)
set_target_properties(sluice_cli PROPERTIES OUTPUT_NAME sluice)
# CLI11 is slow to compile, and can be so beside the rest.
set_source_files_properties(command_line.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(SLUICE_SANITIZE)
  # The tests run whole workloads, which are too slow both unoptimised and instrumented.
  set_source_files_properties(bench/field.cpp conntest/connector.cpp conntest/listener.cpp
                              PROPERTIES COMPILE_OPTIONS -O2)
endif()

target_link_libraries(sluice_cli_launch PRIVATE sluice::sluice sluice_base)
target_link_libraries(sluice_cli PRIVATE
  sluice::sluice sluice_base sluice_cli_launch sluice_conformance sluice_dataplane_connection
  sluice_plugin_host sluice_settings CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
add_dependencies(sluice_cli sluice_planes)

add_subdirectory(run)

install(TARGETS sluice_cli)
