add_executable(rdma_benchmark bare_loop.cpp main.cpp)
target_compile_definitions(rdma_benchmark PRIVATE SLUICE_PLANE_DIR="${SLUICE_PLANE_DIR}")
target_link_libraries(rdma_benchmark PRIVATE sluice_conformance PkgConfig::Fabric fmt::fmt
                                             Threads::Threads)
set_target_properties(rdma_benchmark PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/benchmarks")
add_dependencies(rdma_benchmark sluice_planes)
