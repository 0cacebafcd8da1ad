# Finds what the Python package is built against.
option(SLUICE_BUILD_PYTHON "Build the Python package" ${PROJECT_IS_TOP_LEVEL})

# The active environment's interpreter, or else the system's: a version manager's, which comes first
# on PATH, seldom has NumPy. -DPython_EXECUTABLE chooses another.
find_program(Python_EXECUTABLE python3 HINTS ENV VIRTUAL_ENV ENV CONDA_PREFIX /usr
             PATH_SUFFIXES bin)

# A sanitized module cannot be loaded into a plain interpreter.
if(SLUICE_BUILD_PYTHON AND NOT SLUICE_SANITIZE)
  find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
  if(Python_FOUND)
    find_package(pybind11 2.10 CONFIG QUIET)
    sluice_suit_conda_python()
  endif()
endif()
