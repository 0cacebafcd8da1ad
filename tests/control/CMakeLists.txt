if(rapidcheck_FOUND)
  sluice_add_test(control_test LIBRARIES sluice_control sluice_unit_support
                  SOURCES contact_test.cpp ledger_model_test.cpp ledger_test.cpp
                          ledger_succession_test.cpp ordered_channel_test.cpp)
endif()

sluice_add_test(collective_test LABEL threaded LIBRARIES sluice_control GTest::gmock
                SOURCES collective_test.cpp rank_health_test.cpp)
