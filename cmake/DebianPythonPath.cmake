# Run by CPack. Puts the .deb's Python package on the path of Debian's interpreter.
if(CPACK_GENERATOR STREQUAL "DEB")
  cmake_path(GET CPACK_SLUICE_PYTHON_PACKAGE_DIR PARENT_PATH folder)
  file(WRITE "${CPACK_TEMPORARY_DIRECTORY}/usr/lib/python3/dist-packages/sluice.pth"
       "../../../${folder}\n")
endif()
