# The module ships as source, since a compiled one serves only one compiler and one MPI. So this
# needs no Fortran compiler.
include(expand.cmake)

set(sources "${PROJECT_BINARY_DIR}/share/sluice/fortran")
set(parts preamble c_api constants errors arrays boxes writer reader sluice)
list(TRANSFORM parts REPLACE ".+" "${CMAKE_CURRENT_SOURCE_DIR}/\\0.f90.in")
sluice_expand_fortran("${sources}/sluice.F90" "${PROJECT_SOURCE_DIR}/include/sluice/sluice.h" ${parts})
configure_file(sluice_mpi.F90 "${sources}/sluice_mpi.F90" COPYONLY)

install(DIRECTORY "${sources}" DESTINATION "${CMAKE_INSTALL_DATADIR}/sluice")
install(FILES sluiceFortran.cmake DESTINATION "${CMAKE_INSTALL_LIBDIR}/cmake/sluice")

# For a project that has Sluice as a subproject. What it finds later cannot be seen from here.
if(CMAKE_Fortran_COMPILER_LOADED)
  find_package(MPI QUIET COMPONENTS Fortran)
endif()
include(sluiceFortran.cmake)
sluice_add_fortran_targets("${sources}")
