# scripts/fuzz builds these with clang. Other builds list them only so that the linters see them.
function(add_fuzzer name)
  if(SLUICE_SANITIZE MATCHES fuzzer)
    add_executable(fuzz_${name} ${name}.cpp target.cpp)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT EXCLUDE_FROM_ALL ${name}.cpp target.cpp)
  endif()
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
endfunction()

add_fuzzer(sockets sluice_dataplane_sockets)
