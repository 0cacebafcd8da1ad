add_executable(sluice_step_benchmark step.cpp)
target_link_libraries(sluice_step_benchmark PRIVATE sluice)
set_target_properties(sluice_step_benchmark
                      PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/benchmarks/bin")
