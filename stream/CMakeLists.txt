# The options alone, which the command-line tool needs too. Its users supply sluice::Error.
add_library(sluice_settings STATIC option_text.cpp option_value.cpp settings.cpp spelling.cpp)
target_include_directories(sluice_settings PUBLIC include ../control/include)
target_link_libraries(sluice_settings PUBLIC sluice_plugin_api fmt::fmt)

# Tests and benchmarks link this to reach what libsluice hides.
add_library(sluice_stream STATIC
  arrangement.cpp assembler.cpp block_index.cpp checks.cpp codec.cpp draft.cpp fetcher.cpp
  installation.cpp mirror.cpp observer.cpp party.cpp planes.cpp planner.cpp pool.cpp read_batch.cpp
  reader.cpp report.cpp router.cpp server.cpp step_source.cpp streaming_copy.cpp strided.cpp tiling.cpp transfer.cpp
  types.cpp writer.cpp)
target_link_libraries(sluice_stream PUBLIC sluice_settings sluice_control sluice_plugin_host)
target_compile_definitions(sluice_stream PRIVATE SLUICE_VERSION="${PROJECT_VERSION}")

add_library(sluice SHARED $<TARGET_OBJECTS:sluice_stream> $<TARGET_OBJECTS:sluice_control>)
add_library(sluice::sluice ALIAS sluice)
target_compile_features(sluice PUBLIC cxx_std_20)
target_include_directories(sluice INTERFACE
  "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>"
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/control/include>"
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/plugin_api/include>"
  "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_link_libraries(sluice PRIVATE sluice_stream)
target_link_options(sluice PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/sluice.map")
set_target_properties(sluice PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 LINKER_LANGUAGE CXX
                                        LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/sluice.map")
add_dependencies(sluice sluice_planes)

install(TARGETS sluice EXPORT sluiceTargets)
install(DIRECTORY include/sluice TYPE INCLUDE)
