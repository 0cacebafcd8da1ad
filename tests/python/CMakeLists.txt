if(TARGET sluice_python)
  include(../support/Scenarios.cmake)
  sluice_add_scenarios()
endif()
