# What all three planes share.
add_library(sluice_dataplane_common STATIC failure.cpp regions.cpp)
target_link_libraries(sluice_dataplane_common PUBLIC sluice_base sluice_plugin_api)
