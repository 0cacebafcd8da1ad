add_executable(gpu_benchmark main.cpp)
target_include_directories(gpu_benchmark PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(gpu_benchmark PRIVATE sluice ${CMAKE_DL_LIBS})
# It only calls the library and the driver.
target_compile_options(gpu_benchmark PRIVATE -O0)
add_dependencies(gpu_benchmark sluice_cuda_stand_in)

# Over the stand-in its figures mean nothing, but it checks the bytes that it has timed.
add_test(NAME gpu.benchmark COMMAND gpu_benchmark 1 0)
set_tests_properties(gpu.benchmark PROPERTIES LABELS gpu TIMEOUT 120 ENVIRONMENT_MODIFICATION
                     "LD_LIBRARY_PATH=path_list_prepend:${PROJECT_BINARY_DIR}/tests/drivers")
