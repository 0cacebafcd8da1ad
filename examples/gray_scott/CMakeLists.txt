find_package(PNG QUIET)
if(NOT MPI_CXX_FOUND OR NOT PNG_FOUND)
  message(STATUS "Leaving out the Gray-Scott example, which needs MPI and libpng")
  return()
endif()

add_library(gray_scott_arguments STATIC arguments.cpp)
target_link_libraries(gray_scott_arguments PRIVATE CLI11::CLI11)
target_compile_options(gray_scott_arguments PRIVATE -O0)

add_executable(gray-scott-simulate simulate.cpp domain.cpp model.cpp)
target_compile_options(gray-scott-simulate PRIVATE -fopenmp-simd)

add_executable(gray-scott-analyse analyse.cpp picture.cpp)
target_link_libraries(gray-scott-analyse PRIVATE PNG::PNG fmt::fmt)

foreach(program gray-scott-simulate gray-scott-analyse)
  target_link_libraries(${program} PRIVATE gray_scott_arguments sluice::sluice MPI::MPI_CXX)
  add_dependencies(${program} sluice_planes)
endforeach()
