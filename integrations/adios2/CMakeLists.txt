cmake_minimum_required(VERSION 3.25)
project(sluice_adios2 LANGUAGES C CXX DESCRIPTION "An ADIOS2 engine that streams over Sluice")

option(SLUICE_ADIOS2_BUILD_TESTS "Build the programs that the tests run" OFF)
option(SLUICE_WERROR "Treat warnings as errors" OFF)
set(SLUICE_ADIOS2_SOURCE_DIR "" CACHE PATH
    "The source tree of the installed ADIOS2, which from 2.12 installs no core headers")

include(GNUInstallDirs)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
add_compile_options(
  "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers>"
  "$<$<BOOL:${SLUICE_WERROR}>:-Werror>")

find_package(sluice REQUIRED)
include(cmake/Adios2.cmake)

add_library(sluice_adios2_engine MODULE
  src/attributes.cpp
  src/cohort.cpp
  src/ignored_parameters.cpp
  src/layout.cpp
  src/parameters.cpp
  src/reader_engine.cpp
  src/refused_puts.cpp
  src/registration.cpp
  src/shapes.cpp
  src/statistics.cpp
  src/step_variables.cpp
  src/stream_variable.cpp
  src/tag.cpp
  src/writer_engine.cpp)
# ADIOS2 comes first, so that the libraries which both use are the ones that it was built with.
target_link_libraries(sluice_adios2_engine PRIVATE adios2_internals sluice::sluice)
# ADIOS2's headers take longer to compile than any of these files.
set_target_properties(sluice_adios2_engine PROPERTIES
  UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 INSTALL_RPATH_USE_LINK_PATH ON)

add_library(sluice_adios2 MODULE
  src/loader/engine.c src/loader/entry_points.c src/loader/libraries.c src/loader/refusal.c)
# ADIOS2's exceptions pass through the functions that stand in front of its own.
target_compile_options(sluice_adios2 PRIVATE -fexceptions)
find_declare_io(declare_io)
add_dependencies(sluice_adios2 sluice_adios2_engine)
target_link_libraries(sluice_adios2 PRIVATE ${CMAKE_DL_LIBS})
string(REGEX MATCH "^([0-9]+)\\.([0-9]+)" release "${adios2_VERSION}")
target_compile_definitions(sluice_adios2 PRIVATE
  _GNU_SOURCE BUILT_FOR_MAJOR=${CMAKE_MATCH_1} BUILT_FOR_MINOR=${CMAKE_MATCH_2}
  DECLARE_IO="${declare_io}" ENGINE_FILE="$<TARGET_FILE_NAME:sluice_adios2_engine>")
# ADIOS2 unloads its plugins before it has finished with what they registered.
target_link_options(sluice_adios2 PRIVATE "LINKER:-z,nodelete")

install(TARGETS sluice_adios2 sluice_adios2_engine LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}")

if(SLUICE_ADIOS2_BUILD_TESTS)
  add_subdirectory(tests)
endif()
