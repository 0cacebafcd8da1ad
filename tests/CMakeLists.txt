include(GoogleTest)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/lib")

# What the tests labelled `threaded` need. CI builds only this under ThreadSanitizer.
add_custom_target(sluice_threaded_tests)
add_dependencies(sluice_threaded_tests sluice_planes)

set(excuse_libfabric "LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/libfabric.leaks")

# sluice_add_test(NAME SOURCES ... [LIBRARIES ...] [LABEL label] [TIMEOUT seconds]
#                 [ENVIRONMENT variable=value])
# builds a GoogleTest program and registers each of its cases with CTest.
function(sluice_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "LABEL;TIMEOUT;ENVIRONMENT" "SOURCES;LIBRARIES")
  if(NOT test_TIMEOUT)
    set(test_TIMEOUT 120)
  endif()
  if(NOT test_LABEL)
    set(test_LABEL unit)
  endif()
  add_executable(${name} ${test_SOURCES})
  # GoogleTest's macros take several times longer to compile optimised, and gain nothing by it.
  target_compile_options(${name} PRIVATE -O0)
  target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_compile_definitions(${name} PRIVATE SLUICE_PLANE_DIR="${SLUICE_PLANE_DIR}")
  target_link_libraries(${name} PRIVATE ${test_LIBRARIES} GTest::gtest_main)
  if(test_LABEL MATCHES threaded)
    add_dependencies(sluice_threaded_tests ${name})
  endif()
  list(TRANSFORM test_ENVIRONMENT PREPEND "ENVIRONMENT;")
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       PROPERTIES TIMEOUT ${test_TIMEOUT} LABELS ${test_LABEL} ${test_ENVIRONMENT})
endfunction()

# Each folder with a CMakeLists.txt is a suite.
file(GLOB suites CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */CMakeLists.txt)
list(TRANSFORM suites REPLACE "/CMakeLists.txt" "")
foreach(suite IN LISTS suites)
  add_subdirectory(${suite})
endforeach()
