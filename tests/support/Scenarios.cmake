include_guard(GLOBAL)

set(SLUICE_PYTEST /usr/bin/python3 -m pytest CACHE STRING "The command that runs pytest")

# sluice_add_scenarios([LABEL label]) registers each test_NAME.py of the current folder as the test
# FOLDER.NAME. Its cases get the fixtures of harness/fixtures.py.
function(sluice_add_scenarios)
  cmake_parse_arguments(PARSE_ARGV 0 scenario "" LABEL "")
  if(NOT scenario_LABEL)
    set(scenario_LABEL unit)
  endif()
  set(environment "PYTHONPATH=${CMAKE_CURRENT_FUNCTION_LIST_DIR}" PYTHONDONTWRITEBYTECODE=1
                  "${excuse_libfabric}")
  file(GLOB files CONFIGURE_DEPENDS test_*.py)
  foreach(file IN LISTS files)
    string(REGEX REPLACE ".*/(.*)/test_(.*)\\.py$" "\\1.\\2" name "${file}")
    add_test(NAME ${name}
             COMMAND ${SLUICE_PYTEST} -c "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/pytest.ini"
                     "--build=${PROJECT_BINARY_DIR}" "${file}")
    set_tests_properties(
      ${name} PROPERTIES LABELS ${scenario_LABEL} TIMEOUT 600 SKIP_RETURN_CODE 77
      ENVIRONMENT "${environment}")
  endforeach()
endfunction()
