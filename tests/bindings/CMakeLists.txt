include(../support/Scenarios.cmake)

add_executable(sluice_c_calls calls.c)
target_link_libraries(sluice_c_calls PRIVATE sluice::sluice)
# Only clang++ links the part of the sanitizers' runtime that the library needs.
set_target_properties(sluice_c_calls PROPERTIES LINKER_LANGUAGE CXX)
if(MPI_CXX_FOUND)
  add_executable(sluice_c_ranks ranks.c)
  target_link_libraries(sluice_c_ranks PRIVATE sluice::sluice MPI::MPI_CXX)
  set_target_properties(sluice_c_ranks PROPERTIES LINKER_LANGUAGE CXX)
endif()
sluice_add_scenarios()

# Plain programs cannot load a sanitized library.
if(NOT SLUICE_SANITIZE)
  add_subdirectory(fortran)
endif()
