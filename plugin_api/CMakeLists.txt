add_library(sluice_plugin_api INTERFACE)
target_include_directories(sluice_plugin_api INTERFACE include "${PROJECT_SOURCE_DIR}")

add_library(sluice_plugin_host STATIC host/loader.cpp host/plane.cpp)
target_link_libraries(sluice_plugin_host PUBLIC sluice_plugin_api
                                         PRIVATE sluice_base fmt::fmt ${CMAKE_DL_LIBS})

install(DIRECTORY include/sluice TYPE INCLUDE)
