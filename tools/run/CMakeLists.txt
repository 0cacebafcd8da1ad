target_sources(sluice_cli PRIVATE adios2.cpp engine.cpp programs.cpp run.cpp)
sluice_path_between(lib_to_data "${CMAKE_INSTALL_LIBDIR}" "${CMAKE_INSTALL_DATADIR}")
target_compile_definitions(sluice_cli PRIVATE SLUICE_LIB_TO_DATA="${lib_to_data}")

# `sluice build-engine` builds this against the program's ADIOS2.
set(engine "${PROJECT_SOURCE_DIR}/integrations/adios2")
install(FILES "${engine}/CMakeLists.txt" DESTINATION "${CMAKE_INSTALL_DATADIR}/sluice/adios2")
install(DIRECTORY "${engine}/cmake" "${engine}/src"
        DESTINATION "${CMAKE_INSTALL_DATADIR}/sluice/adios2")
