add_subdirectory(conformance)

# Only this library depends on MPI.
if(MPI_CXX_FOUND)
  add_library(sluice_cli_launch STATIC common/mpi_group.cpp)
  target_link_libraries(sluice_cli_launch PRIVATE MPI::MPI_CXX)
else()
  add_library(sluice_cli_launch STATIC common/no_mpi.cpp)
endif()

# What is timed.
add_library(sluice_cli_timed OBJECT bench/workload.cpp conntest/connector.cpp
                                    conntest/listener.cpp)
if(SLUICE_SANITIZE)
  # The tests run whole workloads, which are too slow both unoptimised and instrumented.
  target_compile_options(sluice_cli_timed PRIVATE -O2)
endif()

# The rest spends its time waiting. Unoptimised, it compiles many times faster.
add_executable(sluice_cli
  main.cpp command_line.cpp
  bench/bench.cpp
  conformance/check_plugin.cpp
  common/child.cpp common/interruption.cpp common/process_group.cpp common/terminal.cpp
  common/units.cpp
  conntest/conntest.cpp conntest/diagnosis.cpp conntest/output.cpp conntest/report.cpp
  inspect/ls.cpp inspect/pace.cpp inspect/status_json.cpp inspect/status_text.cpp inspect/watch.cpp
  probe/host_report.cpp probe/probe.cpp probe/trial.cpp)
target_compile_options(sluice_cli PRIVATE -O0)
set_target_properties(sluice_cli PROPERTIES OUTPUT_NAME sluice)
set_source_files_properties(command_line.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

foreach(target sluice_cli sluice_cli_launch sluice_cli_timed)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_link_libraries(${target} PRIVATE sluice::sluice sluice_base fmt::fmt)
endforeach()
target_link_libraries(sluice_cli PRIVATE
  sluice_cli_launch sluice_cli_timed sluice_conformance sluice_plugin_host sluice_settings
  CLI11::CLI11 nlohmann_json::nlohmann_json Threads::Threads)
add_dependencies(sluice_cli sluice_planes)

install(TARGETS sluice_cli)
