# Fortran has no templates, and a program needs one plain file to compile. These lines of the
# .f90.in files are expanded:
#
#   !@each type ... !@end type     once for each element type, with @T@, @TYPE@ and @ELEMENT@
#   !@each index ... !@end index   once for each kind of index, with @I@
#   !@stat                         the declarations of `stat` and `errmsg`
#   !@constants PATTERN LINE       LINE for each of those constants of sluice.h, with <name> and <number>

function(sluice_for_each_type result body)
  set(text "")
  foreach(row IN ITEMS
      "i8;integer(int8);int8" "i16;integer(int16);int16" "i32;integer(int32);int32"
      "i64;integer(int64);int64" "r32;real(real32);float32" "r64;real(real64);float64"
      "c32;complex(real32);complex64" "c64;complex(real64);complex128" "b8;logical(c_bool);uint8"
      "rl;real(c_long_double);long_double" "cl;complex(c_long_double);complex_long_double")
    list(POP_FRONT row T TYPE ELEMENT)
    string(REPLACE "@T@" "${T}" copy "${body}")
    string(REPLACE "@TYPE@" "${TYPE}" copy "${copy}")
    string(REPLACE "@ELEMENT@" "sluice_${ELEMENT}" copy "${copy}")
    if(ELEMENT MATCHES long_double)
      set(copy "#if SLUICE_HAS_LONG_DOUBLE\n${copy}#endif\n")
    endif()
    string(APPEND text "${copy}")
  endforeach()
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

function(sluice_for_each_index result body)
  string(REPLACE "@I@" int32 narrow "${body}")
  string(REPLACE "@I@" int64 wide "${body}")
  set(${result} "${narrow}${wide}" PARENT_SCOPE)
endfunction()

function(sluice_expand_loops variable what)
  set(text "${${variable}}")
  while(TRUE)
    string(FIND "${text}" "!@each ${what}\n" first)
    string(FIND "${text}" "!@end ${what}\n" last)
    if(first EQUAL -1)
      break()
    endif()
    math(EXPR length "${last} - ${first}")
    string(SUBSTRING "${text}" ${first} ${length} loop)
    string(REPLACE "!@each ${what}\n" "" body "${loop}")
    cmake_language(CALL sluice_for_each_${what} copies "${body}")
    string(REPLACE "${loop}!@end ${what}\n" "${copies}" text "${text}")
  endwhile()
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()

function(sluice_expand_constants variable header)
  set(text "${${variable}}")
  file(READ "${header}" declarations)
  while(text MATCHES "!@constants ([^ ]+) ([^\n]+)\n")
    set(directive "${CMAKE_MATCH_0}")
    set(line "${CMAKE_MATCH_2}")
    string(REGEX MATCHALL "SLUICE_(${CMAKE_MATCH_1}) = [0-9]+" constants "${declarations}")
    string(TOLOWER "${constants}" constants)
    string(REPLACE "<name>" "\\1" line "${line}")
    string(REPLACE "<number>" "\\2" line "${line}")
    list(TRANSFORM constants REPLACE "(.+) = (.+)" "  ${line}\n")
    list(JOIN constants "" lines)
    string(REPLACE "${directive}" "${lines}" text "${text}")
  endwhile()
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()

# sluice_expand_fortran(OUTPUT HEADER TEMPLATE...)
function(sluice_expand_fortran output header)
  set(text "")
  foreach(template IN LISTS ARGN)
    file(READ "${template}" part)
    string(APPEND text "${part}\n")
  endforeach()
  sluice_expand_loops(text index)
  sluice_expand_loops(text type)
  sluice_expand_constants(text "${header}")
  string(REPLACE "!@stat\n" "    integer, intent(out), optional :: stat
    character(*), intent(inout), optional :: errmsg\n" text "${text}")
  file(CONFIGURE OUTPUT "${output}" CONTENT "@text@" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${header}" ${ARGN})
endfunction()
