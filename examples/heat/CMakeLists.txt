# A project of its own, which builds against an installed Sluice.
cmake_minimum_required(VERSION 3.25)
project(heat Fortran)

find_package(MPI REQUIRED)
find_package(sluice REQUIRED)

add_executable(heat heat.f90)
target_link_libraries(heat PRIVATE sluice::fortran_mpi)
