if(rapidcheck_FOUND)
  sluice_add_test(stream_test LIBRARIES sluice_stream sluice_unit_support
                  SOURCES link_health_test.cpp liveness_test.cpp planner_test.cpp protocol_test.cpp
                          read_ahead_policy_test.cpp settings_test.cpp staging_pool_test.cpp
                          stored_set_test.cpp transfer_engine_test.cpp)
  add_dependencies(stream_test sluice_planes)
endif()

# It replaces operator new, so it is a program of its own.
sluice_add_test(steady_step_test LIBRARIES sluice ${CMAKE_DL_LIBS} SOURCES steady_step_test.cpp)
