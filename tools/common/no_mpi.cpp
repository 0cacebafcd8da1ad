// Takes the place of mpi_job.cpp in a build without MPI.
#include "tools/common/job.hpp"

namespace sluice::tools {

bool built_with_mpi() { return false; }

std::unique_ptr<Launch::Runtime> start_mpi(std::string_view /*role*/) { return nullptr; }

}  // namespace sluice::tools
