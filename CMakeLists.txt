cmake_minimum_required(VERSION 3.25)
project(sluice VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Memory-to-memory staging of simulation time steps")

option(SLUICE_BUILD_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(SLUICE_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})

include(cmake/Settings.cmake)
include(cmake/Paths.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Planes.cmake)
include(cmake/Python.cmake)

add_subdirectory(plugin_api)
add_subdirectory(dataplane)
add_subdirectory(control)
add_subdirectory(stream)
add_subdirectory(tools)
if(SLUICE_BUILD_PYTHON AND Python_FOUND AND pybind11_FOUND)
  add_subdirectory(python)
endif()

if(SLUICE_BUILD_EXAMPLES)
  add_subdirectory(examples/gray_scott)
endif()

if(SLUICE_BUILD_TESTS AND GTest_FOUND)
  enable_testing()
  add_subdirectory(tests)
  if(Fabric_FOUND AND NOT SLUICE_SANITIZE)
    add_subdirectory(benchmarks/rdma)
  endif()
  add_subdirectory(benchmarks/python)
endif()

include(cmake/Packaging.cmake)
include(cmake/Summary.cmake)
