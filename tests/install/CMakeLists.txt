# Plain programs cannot load a sanitized library.
if(NOT SLUICE_SANITIZE)
  include(../support/Scenarios.cmake)
  sluice_add_scenarios()
endif()
