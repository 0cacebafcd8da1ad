set(SLUICE_PYTHON_PACKAGE_DIR lib/python/sluice
    CACHE STRING "Where the Python package is installed, under the prefix")
set(package "${PROJECT_BINARY_DIR}/lib/python/sluice")

Python_add_library(sluice_python MODULE WITH_SOABI native/cohort.cpp native/ensemble.cpp
                   native/gil.cpp
                   native/lease.cpp native/module.cpp native/reader.cpp native/writer.cpp)
target_include_directories(sluice_python PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(sluice_python PRIVATE sluice pybind11::headers)
# The binding copies no array itself, and pybind11 is slow to parse and to optimise.
target_compile_options(sluice_python PRIVATE $<$<NOT:$<CONFIG:Debug>>:-Os>)
sluice_path_between(library "${SLUICE_PYTHON_PACKAGE_DIR}" "${CMAKE_INSTALL_LIBDIR}")
set_target_properties(sluice_python PROPERTIES OUTPUT_NAME _native
                      LIBRARY_OUTPUT_DIRECTORY "${package}" INSTALL_RPATH "$ORIGIN/${library}")

# The package can be imported from the build tree too.
file(GLOB modules CONFIGURE_DEPENDS sluice/*.py sluice/*.pyi sluice/py.typed)
file(MAKE_DIRECTORY "${package}")
foreach(module IN LISTS modules)
  cmake_path(GET module FILENAME name)
  file(CREATE_LINK "${module}" "${package}/${name}" SYMBOLIC)
endforeach()

install(TARGETS sluice_python LIBRARY DESTINATION "${SLUICE_PYTHON_PACKAGE_DIR}")
install(FILES ${modules} DESTINATION "${SLUICE_PYTHON_PACKAGE_DIR}")

# xarray finds its engines through these. pip writes its own.
if(NOT SLUICE_PYTHON_PACKAGE_DIR STREQUAL ".")
  set(metadata "${PROJECT_BINARY_DIR}/lib/python/sluice-${PROJECT_VERSION}.dist-info")
  file(WRITE "${metadata}/METADATA"
       "Metadata-Version: 2.1\nName: sluice\nVersion: ${PROJECT_VERSION}\n")
  file(WRITE "${metadata}/entry_points.txt" "[xarray.backends]\nsluice = sluice._backend:Backend\n")
  cmake_path(GET SLUICE_PYTHON_PACKAGE_DIR PARENT_PATH packages)
  install(DIRECTORY "${metadata}" DESTINATION "${packages}")
endif()
