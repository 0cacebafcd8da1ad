# The programs that the pytest files beside this one run. See ../test.
enable_language(Fortran)
find_package(GTest REQUIRED)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
set(CMAKE_UNITY_BUILD ON)
add_compile_options(-O0)
# ADIOS2 may need a newer libstdc++ than the compiler's, and then has it beside itself.
link_directories("${adios2_headers}/../lib")

set(cxx adios2::cxx)
if(adios2_VERSION VERSION_LESS 2.11)
  set(cxx adios2::cxx11)
endif()

add_executable(features features/describe.cpp features/features.cpp features/main.cpp)
target_link_libraries(features PRIVATE ${cxx}$<$<BOOL:${ADIOS2_HAVE_MPI}>:_mpi> adios2::core)

add_executable(engine_test engine_test.cpp)
target_link_libraries(engine_test PRIVATE
  ${cxx} adios2::c adios2::core sluice::sluice GTest::gmock_main)
# The engine must use its operator new, which counts.
set_target_properties(engine_test PROPERTIES ENABLE_EXPORTS ON)

# A stand-in for CUDA's driver.
set(root "${PROJECT_SOURCE_DIR}/../..")
add_library(cuda SHARED "${root}/tests/gpu/stand_in_contexts.cpp"
                        "${root}/tests/gpu/stand_in_memory.cpp")
set_target_properties(cuda PROPERTIES SOVERSION 1 CXX_VISIBILITY_PRESET default UNITY_BUILD OFF)
target_include_directories(cuda PUBLIC "${root}")
target_link_libraries(engine_test PRIVATE cuda ${CMAKE_DL_LIBS})

foreach(program IN ITEMS open_writer value_blocks)
  add_executable(${program} programs/${program}.c)
  target_link_libraries(${program} PRIVATE adios2::c)
endforeach()
target_compile_options(value_blocks PRIVATE -fsanitize=address)
target_link_options(value_blocks PRIVATE -fsanitize=address)

foreach(program IN ITEMS fortran_writer refused_put)
  add_executable(${program} programs/${program}.f90)
  target_link_libraries(${program} PRIVATE adios2::fortran)
endforeach()
