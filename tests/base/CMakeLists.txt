sluice_add_test(base_test LIBRARIES sluice_base
                SOURCES descriptor_passing_test.cpp mapping_test.cpp network_test.cpp
                        signals_test.cpp system_error_test.cpp text_test.cpp)
