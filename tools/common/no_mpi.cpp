// Takes the place of mpi_group.cpp in a build without MPI.
#include "tools/common/process_group.hpp"

namespace sluice::tools {

bool built_with_mpi() { return false; }

std::unique_ptr<Launch::Runtime> start_mpi(std::string_view /*role*/) { return nullptr; }

}  // namespace sluice::tools
