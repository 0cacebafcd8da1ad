# Finds ADIOS2 and its MPI, and defines `adios2_internals`: what an engine compiles against.

# Finds the MPI that ADIOS2 is linked to, which need not be the first on the path.
macro(find_mpi_of_adios2)
  get_target_property(core_mpi adios2::core_mpi LOCATION)
  execute_process(COMMAND ldd "${core_mpi}" OUTPUT_VARIABLE needed COMMAND_ERROR_IS_FATAL ANY)
  if(NOT needed MATCHES "[ \t]lib(mpi|mpich|mpi_(gnu|cray|intel)[_0-9]*)\\.so[.0-9]* => (/[^\n]+) \\(")
    message(FATAL_ERROR "Cannot find the MPI library of ${core_mpi}. Load its module.\n${needed}")
  endif()
  set(its_name "${CMAKE_MATCH_1}")
  file(REAL_PATH "${CMAKE_MATCH_3}" its_library)
  cmake_path(GET its_library PARENT_PATH its_folder)
  cmake_path(GET its_folder PARENT_PATH its_prefix)

  # Debian keeps both implementations in /usr, and tells their wrappers apart by a suffix.
  set(suffix openmpi)
  if(its_name STREQUAL mpich)
    set(suffix mpich)
  endif()
  foreach(language_and_wrapper IN ITEMS "C;mpicc" "CXX;mpicxx")
    list(GET language_and_wrapper 0 language)
    list(GET language_and_wrapper 1 wrapper)
    find_program(MPI_${language}_COMPILER NAMES ${wrapper}.${suffix} ${wrapper} NAMES_PER_DIR
                 PATHS "${its_prefix}/bin" "${its_prefix}/../bin" NO_DEFAULT_PATH)
  endforeach()
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI REQUIRED COMPONENTS C CXX)
  message(STATUS "ADIOS2 uses ${its_library}")
endmacro()

# Sets `result` to the folder that holds adios2/core/Engine.h.
function(find_core_headers result)
  if(SLUICE_ADIOS2_SOURCE_DIR)
    set(folder "${SLUICE_ADIOS2_SOURCE_DIR}/source")
  else()
    set(folder "${adios2_headers}")
  endif()
  if(NOT EXISTS "${folder}/adios2/core/Engine.h")
    message(FATAL_ERROR "${folder} has no adios2/core/Engine.h. Set SLUICE_ADIOS2_SOURCE_DIR "
                        "to the source tree of ADIOS2 ${adios2_VERSION}.")
  endif()
  # Another release's headers would compile, and then crash.
  if(EXISTS "${SLUICE_ADIOS2_SOURCE_DIR}/CMakeLists.txt" AND SLUICE_ADIOS2_SOURCE_DIR)
    file(STRINGS "${SLUICE_ADIOS2_SOURCE_DIR}/CMakeLists.txt" line REGEX "^setup_version")
    string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" release "${line}")
    if(release AND NOT "${adios2_VERSION}." MATCHES "^${release}[^0-9]")
      message(FATAL_ERROR "${SLUICE_ADIOS2_SOURCE_DIR} is the source of ADIOS2 ${release}, "
                          "but the installed one is ${adios2_VERSION}.")
    endif()
  endif()
  set(${result} "${folder}" PARENT_SCOPE)
endfunction()

# Before 2.11, Variable.h names its constructor `Variable<T>`, which C++20 forbids. The engine
# compiles against a corrected copy. The headers beside it come too, as they include each other.
function(correct_core_headers from to)
  file(COPY "${from}/adios2/core" DESTINATION "${to}/adios2" PATTERN Variable.h EXCLUDE)
  file(READ "${from}/adios2/core/Variable.h" text)
  string(REGEX REPLACE "(\n +~?Variable)<T>\\(" "\\1(" text "${text}")
  file(CONFIGURE OUTPUT "${to}/adios2/core/Variable.h" CONTENT "@text@" @ONLY)
endfunction()

# Sets `result` to the symbol of core::ADIOS::DeclareIO, which depends on the C++ library.
function(find_declare_io result)
  get_target_property(core adios2::core LOCATION)
  execute_process(COMMAND "${CMAKE_NM}" -D --defined-only "${core}" OUTPUT_VARIABLE symbols
                  COMMAND_ERROR_IS_FATAL ANY)
  if(NOT symbols MATCHES " (_ZN6adios24core5ADIOS9DeclareIOE[A-Za-z0-9_]*13ArrayOrderingE)[\n@]")
    message(FATAL_ERROR "${core} does not export ADIOS::DeclareIO. It must be a shared library.")
  endif()
  set(${result} "${CMAKE_MATCH_1}" PARENT_SCOPE)
endfunction()

find_package(adios2 REQUIRED COMPONENTS C CXX)
if(adios2_VERSION VERSION_LESS 2.10)
  message(FATAL_ERROR "The engine needs ADIOS2 2.10 or later. ${adios2_DIR} has ${adios2_VERSION}.")
endif()
get_target_property(binding_headers adios2::c INTERFACE_INCLUDE_DIRECTORIES)
find_path(adios2_headers adios2/common/ADIOSConfig.h PATHS ${binding_headers}
          NO_DEFAULT_PATH NO_CACHE REQUIRED)
find_core_headers(core_headers)

add_library(adios2_internals INTERFACE)
if(adios2_VERSION VERSION_LESS 2.11)
  correct_core_headers("${core_headers}" "${PROJECT_BINARY_DIR}/corrected")
  target_include_directories(adios2_internals SYSTEM INTERFACE "${PROJECT_BINARY_DIR}/corrected")
endif()
target_include_directories(adios2_internals SYSTEM INTERFACE "${adios2_headers}" "${core_headers}")
target_link_libraries(adios2_internals INTERFACE adios2::core)
if(ADIOS2_HAVE_MPI)
  find_mpi_of_adios2()
  target_link_libraries(adios2_internals INTERFACE adios2::core_mpi)
  target_compile_definitions(adios2_internals INTERFACE ADIOS2_USE_MPI=1)
endif()
