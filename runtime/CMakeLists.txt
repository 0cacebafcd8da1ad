add_library(sluice_runtime STATIC
  error.cpp failure.cpp log.cpp shared_memory.cpp spare_memory.cpp thread.cpp wait.cpp)
target_include_directories(sluice_runtime PUBLIC "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(sluice_runtime PUBLIC sluice_base fmt::fmt)
# A prebuilt spdlog, such as conda-forge's, can need a newer C++ runtime than the site's compiler.
target_link_libraries(sluice_runtime PRIVATE spdlog::spdlog_header_only)
