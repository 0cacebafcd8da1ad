include(../support/Scenarios.cmake)
sluice_add_scenarios()

# Sanitizers would take minutes over gigabytes, and the code is the same.
if(NOT SLUICE_SANITIZE)
  add_subdirectory(big)
endif()
