# Says what this configuration builds, and why it leaves out the rest.

# sluice_report(PART NEED CONDITION...)
function(sluice_report part need)
  if(${ARGN})
    message(STATUS "  ${part}: yes")
  else()
    message(STATUS "  ${part}: no (needs ${need})")
  endif()
endfunction()

message(STATUS "Sluice ${PROJECT_VERSION} (${CMAKE_BUILD_TYPE}), for ${CMAKE_INSTALL_PREFIX}, builds:")
message(STATUS "  library, command, shm and sockets planes: yes")
sluice_report("rdma plane" "libfabric 1.11" TARGET sluice_plane_rdma)
sluice_report("RDMA device diagnosis" "libibverbs" Verbs_FOUND)
sluice_report("MPI in the command" "MPI" MPI_CXX_FOUND)
sluice_report("Python package"
              "SLUICE_BUILD_PYTHON, Python 3.10 with its headers, pybind11, and no sanitizer"
              TARGET sluice_python)
sluice_report("Gray-Scott example" "SLUICE_BUILD_EXAMPLES, MPI and libpng" TARGET gray-scott-simulate)
sluice_report("tests" "SLUICE_BUILD_TESTS and GoogleTest" SLUICE_BUILD_TESTS AND GTest_FOUND)
