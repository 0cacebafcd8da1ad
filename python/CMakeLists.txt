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
