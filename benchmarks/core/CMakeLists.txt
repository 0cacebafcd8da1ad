add_executable(cost_benchmark cost.cpp process_pair.cpp)
target_include_directories(cost_benchmark PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(cost_benchmark PRIVATE sluice fmt::fmt)

add_executable(scale_benchmark scale.cpp simulated_job.cpp)
target_link_libraries(scale_benchmark PRIVATE sluice_stream)
