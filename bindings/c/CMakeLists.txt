# The C API is part of libsluice.
add_library(sluice_c OBJECT arguments.cpp cohort.cpp contents.cpp errors.cpp reader.cpp writer.cpp)
target_link_libraries(sluice_c PRIVATE sluice_stream)
target_sources(sluice PRIVATE $<TARGET_OBJECTS:sluice_c>)
