# Everything here runs over whichever libcuda.so.1 the loader finds: under CTest the stand-in, and
# under scripts/test-gpu a real one.
set(drivers "${PROJECT_BINARY_DIR}/tests/drivers")
add_library(sluice_cuda_stand_in SHARED stand_in_contexts.cpp stand_in_memory.cpp)
target_include_directories(sluice_cuda_stand_in PRIVATE "${PROJECT_SOURCE_DIR}")
target_compile_options(sluice_cuda_stand_in PRIVATE -O0)
set_target_properties(sluice_cuda_stand_in PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      CXX_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY "${drivers}")
add_library(sluice_foreign_runtime SHARED foreign_runtime.c)
set_target_properties(sluice_foreign_runtime PROPERTIES OUTPUT_NAME hsa-runtime64 SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY "${drivers}")

find_path(CUDA_HEADER_DIR cuda.h HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda
          PATH_SUFFIXES include)
if(CUDA_HEADER_DIR)
  add_library(sluice_cuda_declarations OBJECT declarations.cpp)
  target_include_directories(sluice_cuda_declarations PRIVATE "${PROJECT_SOURCE_DIR}")
  target_include_directories(sluice_cuda_declarations SYSTEM PRIVATE "${CUDA_HEADER_DIR}")
endif()

# The stream tests are linked again as they were compiled, and these calls of theirs take a detour.
set(wrapped
    put=_ZN6sluice6Writer3putERKNS_10PutRequestESt4spanIKSt4byteLm18446744073709551615EE
    get=_ZN6sluice6Reader3getERKNS_10GetRequestESt4spanISt4byteLm18446744073709551615EE
    wait=_ZN6sluice6Reader4waitEv end_step=_ZN6sluice6Reader8end_stepEv
    close=_ZN6sluice6Reader5closeEv destroy=_ZN6sluice6ReaderD1Ev)
list(TRANSFORM wrapped REPLACE "(.*)=(.*)" [[SLUICE_SYMBOL_\1="\2"]] OUTPUT_VARIABLE symbols)
list(TRANSFORM wrapped REPLACE ".*=" "LINKER:--wrap=")
set(planes [["shm","sockets"]])
if(TARGET sluice_plane_rdma)
  string(APPEND planes [[,"rdma"]])
endif()

add_executable(gpu_tests detour.cpp gpu_test.cpp $<TARGET_OBJECTS:stream_api_tests>)
target_compile_options(gpu_tests PRIVATE -O0)
target_compile_definitions(gpu_tests PRIVATE ${symbols} "SLUICE_PLANES=${planes}")
target_link_options(gpu_tests PRIVATE ${wrapped})
target_link_libraries(gpu_tests PRIVATE sluice_test_support GTest::gtest_main ${CMAKE_DL_LIBS})
add_dependencies(gpu_tests stream_api_tests sluice_cuda_stand_in sluice_foreign_runtime)

# scripts/test-gpu reads the same filter.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS stream_suites)
file(READ stream_suites stream_suites)
string(STRIP "${stream_suites}" stream_suites)
foreach(name_and_filter IN ITEMS "memory;Gpu*" "driver;StandIn*" "streams;${stream_suites}")
  list(GET name_and_filter 0 name)
  list(GET name_and_filter 1 filter)
  add_test(NAME gpu.${name} COMMAND gpu_tests --gtest_filter=${filter})
  set_tests_properties(gpu.${name} PROPERTIES LABELS gpu TIMEOUT 300 ENVIRONMENT "${excuse_libfabric}"
                       ENVIRONMENT_MODIFICATION "LD_LIBRARY_PATH=path_list_prepend:${drivers}")
endforeach()

if(TARGET sluice_python)
  include(../support/Scenarios.cmake)
  sluice_add_scenarios(LABEL gpu)
endif()
