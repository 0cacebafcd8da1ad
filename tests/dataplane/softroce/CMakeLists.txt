if(SLUICE_SANITIZE OR NOT TARGET rdma_mpi_stream OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  return()
endif()

# One boot serves every case. The guest hides /tmp, where either tree may lie.
add_test(NAME softroce
         COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/softroce-run" --no-ip-nic --second-nic --timeout 840
                 --keep "${PROJECT_SOURCE_DIR}" --keep "${PROJECT_BINARY_DIR}"
                 "${CMAKE_CURRENT_SOURCE_DIR}/cases" "${PROJECT_BINARY_DIR}")
set_tests_properties(softroce PROPERTIES LABELS softroce TIMEOUT 900 PROCESSORS 2)
