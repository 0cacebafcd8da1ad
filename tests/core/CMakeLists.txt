# The parts of control/ and stream/, each on its own.
if(rapidcheck_FOUND)
  sluice_add_test(core_test LIBRARIES sluice_stream rapidcheck GTest::gmock
                  SOURCES support.cpp beacon_test.cpp channel_test.cpp contact_test.cpp
                          ledger_test.cpp ledger_model_test.cpp planner_test.cpp pool_test.cpp
                          protocol_test.cpp settings_test.cpp spare_memory_test.cpp)
  add_dependencies(core_test sluice_planes)
endif()

# It replaces operator new, so it is a program of its own.
sluice_add_test(steady_step_test LIBRARIES sluice SOURCES steady_step_test.cpp)
