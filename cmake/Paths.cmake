# Every installed file finds the others by a relative path, so the tree works wherever it is moved.

# sluice_path_between(VARIABLE FROM TO) gives the way between two install folders.
function(sluice_path_between variable from to)
  cmake_path(ABSOLUTE_PATH from BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}" NORMALIZE)
  cmake_path(ABSOLUTE_PATH to BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}" NORMALIZE)
  cmake_path(RELATIVE_PATH to BASE_DIRECTORY "${from}" OUTPUT_VARIABLE path)
  set(${variable} "${path}" PARENT_SCOPE)
endfunction()

sluice_path_between(bin_to_lib "${CMAKE_INSTALL_BINDIR}" "${CMAKE_INSTALL_LIBDIR}")
list(PREPEND CMAKE_INSTALL_RPATH "$ORIGIN/${bin_to_lib}")

# On a cluster, the dependencies seldom lie where the loader looks by itself.
if(NOT DEFINED CMAKE_INSTALL_RPATH_USE_LINK_PATH)
  set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
endif()
