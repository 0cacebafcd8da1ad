// The builds of Sluice's ADIOS2 engine, each of which serves one ADIOS2.
#pragma once

#include "tools/run/programs.hpp"

namespace sluice::tools {

// The library to preload. If there is none, the error has the command that builds it.
Path engine_for(const Path& adios2);

// Builds it into the user's own folder. `source` is ADIOS2's source tree, or empty.
Path build_engine_for(const Path& adios2, const Path& source);

}  // namespace sluice::tools
