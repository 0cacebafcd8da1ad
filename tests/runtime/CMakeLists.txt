if(rapidcheck_FOUND)
  sluice_add_test(runtime_test LIBRARIES sluice_runtime sluice_unit_support
                  SOURCES spare_memory_test.cpp)
endif()
