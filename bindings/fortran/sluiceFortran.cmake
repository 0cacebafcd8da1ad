# In a project that has Fortran, defines sluice::fortran and sluice::fortran_mpi. The project
# compiles them from the sources in `folder`, and only if it links them.
function(sluice_add_fortran_targets folder)
  if(NOT CMAKE_Fortran_COMPILER_LOADED OR TARGET sluice_fortran)
    return()
  endif()
  set(modules "${CMAKE_CURRENT_BINARY_DIR}/sluice_modules")
  file(MAKE_DIRECTORY "${modules}")
  add_library(sluice_fortran STATIC EXCLUDE_FROM_ALL "${folder}/sluice.F90")
  add_library(sluice_fortran_mpi STATIC EXCLUDE_FROM_ALL "${folder}/sluice_mpi.F90")
  # The options that the project gives its own sources, such as warnings, are not for these.
  set_target_properties(sluice_fortran sluice_fortran_mpi PROPERTIES
    COMPILE_OPTIONS "" Fortran_FORMAT FREE Fortran_MODULE_DIRECTORY "${modules}"
    POSITION_INDEPENDENT_CODE ON)
  target_include_directories(sluice_fortran INTERFACE "${modules}")
  target_link_libraries(sluice_fortran PUBLIC sluice::sluice)
  # The project may find MPI later, or have an MPI wrapper as its compiler.
  target_link_libraries(sluice_fortran_mpi PUBLIC sluice_fortran
                                                  $<TARGET_NAME_IF_EXISTS:MPI::MPI_Fortran>)
  add_library(sluice::fortran ALIAS sluice_fortran)
  add_library(sluice::fortran_mpi ALIAS sluice_fortran_mpi)
endfunction()
