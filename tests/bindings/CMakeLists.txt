include(../support/Scenarios.cmake)

add_executable(sluice_c_calls calls.c)
target_link_libraries(sluice_c_calls PRIVATE sluice::sluice)
if(MPI_CXX_FOUND)
  add_executable(sluice_c_ranks ranks.c)
  target_link_libraries(sluice_c_ranks PRIVATE sluice::sluice MPI::MPI_CXX)
endif()
sluice_add_scenarios()

# Plain programs cannot load a sanitized library.
if(NOT SLUICE_SANITIZE)
  add_subdirectory(fortran)
endif()
