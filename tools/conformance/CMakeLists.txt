add_library(sluice_conformance STATIC conformance.cpp failures.cpp manners.cpp optional.cpp reader.cpp
                                      reads.cpp rig.cpp writer.cpp)
target_link_libraries(sluice_conformance PUBLIC sluice_base sluice_plugin_host PRIVATE fmt::fmt)
