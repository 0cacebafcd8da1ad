// Which ADIOS2 a program will load. An ADIOS2 is named by the real path of its core library.
#pragma once

#include "tools/run/programs.hpp"

namespace sluice::tools {

// What the dynamic linker would load with a file, in this environment.
struct Dependencies {
  explicit Dependencies(const Path& file);

  Path adios2;  // empty if there is none
  bool has_adios2_mpi = false;
  Strings missing;
};

// Of a compiled program, or of the packages that a Python interpreter or script can import.
Path adios2_of(const Path& program);

// From an installation's prefix, its library folder, or one of its libraries.
Path adios2_at(const Path& place);

bool is_built_with_mpi(const Path& adios2);

// Such as "2.11.0", or as much of it as the file's name has.
std::string release_of(const Path& adios2);

}  // namespace sluice::tools
