add_library(sluice_test_support STATIC pattern.cpp socket_cohort.cpp)
target_include_directories(sluice_test_support PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(sluice_test_support PUBLIC sluice::sluice sluice_base)
add_dependencies(sluice_test_support sluice_planes)
# It touches every element that any test moves.
target_compile_options(sluice_test_support PRIVATE -O2)

if(rapidcheck_FOUND)
  add_library(sluice_unit_support STATIC unit.cpp)
  target_link_libraries(sluice_unit_support PUBLIC sluice_control rapidcheck GTest::gmock)
  target_compile_options(sluice_unit_support PRIVATE -O0)
endif()

# Unoptimised, because the JSON library is most of the time that it takes to compile.
add_library(sluice_actor_calls STATIC actor/actor.cpp actor/process_calls.cpp
                                      actor/reader_calls.cpp actor/writer_calls.cpp)
target_link_libraries(sluice_actor_calls PUBLIC sluice_test_support
                                         PRIVATE nlohmann_json::nlohmann_json)
target_compile_options(sluice_actor_calls PUBLIC -O0)

add_executable(sluice_actor actor/main.cpp)
target_link_libraries(sluice_actor PRIVATE sluice_actor_calls)

if(MPI_CXX_FOUND)
  add_executable(sluice_mpi_actor actor/mpi_main.cpp)
  target_link_libraries(sluice_mpi_actor PRIVATE sluice_actor_calls MPI::MPI_CXX)
endif()

add_library(sluice_plane_flaky MODULE flaky_plane.cpp)
target_link_libraries(sluice_plane_flaky PRIVATE sluice_plugin_api ${CMAKE_DL_LIBS})
target_compile_definitions(sluice_plane_flaky PRIVATE SLUICE_PLANE_DIR="${SLUICE_PLANE_DIR}")
set_target_properties(sluice_plane_flaky
                      PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/flaky")
add_dependencies(sluice_actor sluice_plane_flaky)

# Stand-ins for file systems, to be preloaded.
foreach(name odd_file_system stale_lookups)
  add_library(sluice_${name} MODULE ${name}.c)
  target_link_libraries(sluice_${name} PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(sluice_${name} PROPERTIES C_VISIBILITY_PRESET default)
  add_dependencies(sluice_actor sluice_${name})
endforeach()
