sluice_add_test(stream_api_tests LABEL threaded LIBRARIES sluice_test_support
                SOURCES fixture.cpp data_test.cpp defaults_test.cpp mistakes_test.cpp ranks_test.cpp
                        read_ahead_test.cpp selections_test.cpp threads_test.cpp)

include(../support/Scenarios.cmake)
sluice_add_scenarios()
