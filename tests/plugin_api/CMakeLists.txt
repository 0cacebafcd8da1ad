set(header_dir "${PROJECT_SOURCE_DIR}/plugin_api/include")

sluice_add_test(plugin_api_test SOURCES adapter_test.cpp loader_test.cpp
                                LIBRARIES sluice_plugin_host GTest::gmock)
target_compile_definitions(plugin_api_test PRIVATE MISFIT_DIR="${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
add_dependencies(plugin_api_test sluice_planes)

foreach(kind stranger parent version_2 no_table orphan short_table long_table hijacker)
  add_library(misfit_${kind} SHARED misfit.c)
  target_compile_definitions(misfit_${kind} PRIVATE MISFIT_${kind})
  target_include_directories(misfit_${kind} PRIVATE "${header_dir}")
  add_dependencies(plugin_api_test misfit_${kind})
endforeach()
# The orphan needs a library by a name that no file has.
set_target_properties(misfit_parent PROPERTIES NO_SONAME ON)
target_link_options(misfit_parent PRIVATE LINKER:-soname,libmisfit_absent.so)
target_link_libraries(misfit_orphan PRIVATE misfit_parent)

add_library(frozen_v1_plane MODULE frozen_v1/plane.c)
target_include_directories(frozen_v1_plane PRIVATE frozen_v1)
target_compile_options(frozen_v1_plane PRIVATE -Wno-unused-parameter)
target_link_libraries(frozen_v1_plane PRIVATE Threads::Threads)
add_conformance_test(frozen_v1 PLUGIN $<TARGET_FILE:frozen_v1_plane> LABEL unit
                     LACKS wrong_secret mapping mapping_outlives_writer forgetting counting
                           required_encryption endpoints description survey rails destinations
                           discarding bare_loop)

add_executable(layout_today layout.c)
add_executable(layout_frozen layout.c)
target_include_directories(layout_today PRIVATE "${header_dir}")
target_include_directories(layout_frozen PRIVATE frozen_v1)
target_compile_options(layout_today PRIVATE -pedantic-errors -Werror)
add_test(NAME plugin_api.c99_header_keeps_the_frozen_layout
         COMMAND bash -ec [[old=$("$0"); new=$("$1"); diff <(echo "$old") <(echo "$new")]]
                 $<TARGET_FILE:layout_frozen> $<TARGET_FILE:layout_today>)
set_tests_properties(plugin_api.c99_header_keeps_the_frozen_layout PROPERTIES LABELS unit TIMEOUT 60)
