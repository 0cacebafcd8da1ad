# Building where a conda environment is active. It has some of the system's libraries again, in
# other versions, and the two do not mix.

string(JOIN " " sluice_conda_packages
       zeromq cppzmq libsodium openssl blosc flatbuffers spdlog fmt cli11 nlohmann_json xxhash)

# CMake searches the prefix of each folder on PATH, so an environment would lend a part of the
# dependencies by chance: PyTorch brings fmt, but no spdlog. It must lend all of them or none, unless
# CMAKE_PREFIX_PATH names it.
function(sluice_choose_conda_dependencies)
  cmake_path(CONVERT "$ENV{PATH}" TO_CMAKE_PATH_LIST prefixes NORMALIZE)
  cmake_path(CONVERT "$ENV{CMAKE_PREFIX_PATH}" TO_CMAKE_PATH_LIST named NORMALIZE)
  list(APPEND named ${CMAKE_PREFIX_PATH})
  list(TRANSFORM named REPLACE "/$" "")
  list(TRANSFORM prefixes REPLACE "/bin/?$" "")
  foreach(prefix IN LISTS prefixes)
    if(NOT IS_DIRECTORY "${prefix}/conda-meta" OR prefix IN_LIST named)
      continue()
    endif()
    set(lacking "")
    string(REPLACE " " ";" packages "${sluice_conda_packages}")
    foreach(package IN LISTS packages)
      file(GLOB record "${prefix}/conda-meta/${package}-[0-9]*.json")
      if(NOT record)
        list(APPEND lacking ${package})
      endif()
    endforeach()
    if(lacking)
      list(JOIN lacking " " lacking)
      message(STATUS "Taking no library from the conda environment ${prefix}. If the system lacks "
                     "one, run: conda install -c conda-forge ${lacking}")
      list(APPEND CMAKE_IGNORE_PREFIX_PATH "${prefix}")
      list(APPEND CMAKE_IGNORE_PATH "${prefix}/bin")
    else()
      list(APPEND CMAKE_PREFIX_PATH "${prefix}")
    endif()
  endforeach()
  return(PROPAGATE CMAKE_IGNORE_PREFIX_PATH CMAKE_IGNORE_PATH CMAKE_PREFIX_PATH)
endfunction()

# An spdlog compiles only against the fmt that it was packaged with.
function(sluice_refuse_mixed_spdlog)
  string(REGEX REPLACE "/lib/cmake/fmt/?$" "" prefix "${fmt_DIR}")
  cmake_path(IS_PREFIX prefix "${spdlog_DIR}" NORMALIZE together)
  if(IS_DIRECTORY "${prefix}/conda-meta" AND NOT together)
    message(FATAL_ERROR "fmt comes from the conda environment ${prefix}, but spdlog from "
                        "${spdlog_DIR}. Run this, and configure afresh:\n"
                        "  conda install -c conda-forge ${sluice_conda_packages}")
  endif()
endfunction()

# A process has one libstdc++ and one OpenSSL, and an environment's other packages need its own.
# Its interpreter has an RPATH to them, which a library inherits unless it has a RUNPATH.
function(sluice_suit_conda_python)
  cmake_path(GET Python_STDLIB PARENT_PATH lib)
  if(NOT IS_DIRECTORY "${lib}/../conda-meta")
    return()
  endif()
  execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=libstdc++.so
                  OUTPUT_VARIABLE compilers OUTPUT_STRIP_TRAILING_WHITESPACE)
  set(environments "${lib}/libstdc++.so.6")
  foreach(runtime IN ITEMS compilers environments)
    file(REAL_PATH "${${runtime}}" file)
    string(REGEX MATCH "6\\.[0-9]+\\.[0-9]+$" ${runtime} "${file}")
  endforeach()
  if(NOT environments OR environments VERSION_GREATER_EQUAL compilers)
    add_link_options("LINKER:--disable-new-dtags")
    return()
  endif()
  set(level WARNING)
  if(CMAKE_REQUIRE_FIND_PACKAGE_Python)
    set(level FATAL_ERROR)
  endif()
  message(${level} "The libstdc++ in ${lib} is older than the compiler's, so `import sluice` may fail "
                   "after another import. Run:\n  conda update -c conda-forge libstdcxx-ng")
endfunction()
