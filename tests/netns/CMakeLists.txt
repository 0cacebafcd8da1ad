include(../support/Scenarios.cmake)
sluice_add_scenarios(LABEL netns)
