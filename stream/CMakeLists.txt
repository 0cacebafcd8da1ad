# The options alone, which the command-line tool needs too. Its users supply sluice::Error.
add_library(sluice_settings STATIC
  options/option_text.cpp options/option_value.cpp options/settings.cpp)
target_include_directories(sluice_settings PUBLIC "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(sluice_settings PUBLIC sluice_base sluice_plugin_api fmt::fmt)

# Tests and benchmarks link this to reach what libsluice hides.
add_library(sluice_stream STATIC
  context.cpp installation.cpp state.cpp
  copy/streaming_copy.cpp copy/strided.cpp
  gpu/copier.cpp gpu/cuda_driver.cpp gpu/locate.cpp gpu/tile.cpp gpu_buffers.cpp
  reader/gpu_gets.cpp reader/gpu_pipeline.cpp
  model/attribute_table.cpp model/block_index.cpp model/checks.cpp model/codec.cpp
  model/contents.cpp model/record_cache.cpp model/record_set.cpp model/step_layout.cpp
  model/types.cpp model/variable_layout.cpp
  plan/forecast.cpp plan/planner.cpp plan/tiling.cpp
  ensemble/doorman.cpp ensemble/ensemble.cpp ensemble/stream_finder.cpp
  reader/disk_reader.cpp reader/observer.cpp reader/rank_reader.cpp reader/read_ahead.cpp
  reader/reader.cpp reader/reader_impl.cpp reader/recorder.cpp reader/recording_source.cpp
  reader/step.cpp reader/step_decoder.cpp reader/step_queue.cpp reader/writer_session.cpp
  recording/file.cpp recording/index.cpp recording/index_writer.cpp recording/pages.cpp
  recording/recording.cpp recording/set_loader.cpp recording/set_writer.cpp
  transfer/background_progress.cpp transfer/link_supervisor.cpp transfer/rail_supervisor.cpp
  transfer/read_batch.cpp transfer/read_window.cpp transfer/transfer_engine.cpp
  transport/data_server.cpp transport/link_health.cpp transport/liveness.cpp
  transport/desk.cpp transport/plane_link.cpp transport/desk_request.cpp
  transport/plane_thread.cpp transport/planes.cpp transport/rails.cpp transport/rank_routes.cpp
  transport/remote_region.cpp transport/roster_endpoints.cpp transport/router.cpp
  transport/sealed_note.cpp
  writer/placement_merger.cpp writer/rank_variable.cpp writer/rank_writer.cpp
  writer/report_builder.cpp writer/report_merger.cpp writer/staging_pool.cpp
  writer/publisher.cpp writer/rank_spill.cpp writer/replay.cpp writer/spill.cpp
  writer/spill_space.cpp
  writer/step_builder.cpp writer/variable_merger.cpp writer/writer.cpp writer/writer_root.cpp)
target_link_libraries(sluice_stream PUBLIC sluice_settings sluice_control sluice_plugin_host
                                           PkgConfig::XxHash
                                    PRIVATE PkgConfig::Sodium ${CMAKE_DL_LIBS})
target_compile_definitions(sluice_stream PRIVATE SLUICE_VERSION="${PROJECT_VERSION}")

add_library(sluice SHARED $<TARGET_OBJECTS:sluice_stream> $<TARGET_OBJECTS:sluice_control>
                          $<TARGET_OBJECTS:sluice_runtime>)
add_library(sluice::sluice ALIAS sluice)
target_compile_features(sluice PUBLIC cxx_std_20)
target_include_directories(sluice INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/plugin_api/include>"
  "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_link_libraries(sluice PRIVATE sluice_stream)
target_link_options(sluice PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/sluice.map")
# The number rises with each release that changes the binary interface.
set_target_properties(sluice PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1 LINKER_LANGUAGE CXX
                                        LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/sluice.map")
add_dependencies(sluice sluice_planes)

install(TARGETS sluice EXPORT sluiceTargets)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/sluice" TYPE INCLUDE)
