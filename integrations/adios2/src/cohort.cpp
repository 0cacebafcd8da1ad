#include "cohort.hpp"

#include <sluice/error.hpp>

#if ADIOS2_USE_MPI
#include <adios2/helper/adiosCommMPI.h>

#include <sluice/mpi.hpp>
#endif

namespace sluice::adios {

#if ADIOS2_USE_MPI

namespace {

// Open MPI's handles mean nothing to the MPICH family, and the other way round.
void require_own_mpi() {
  std::array<char, 16384> text{};  // more than any implementation's limit
  int length = 0;
  detail::check_mpi(MPI_Get_library_version(text.data(), &length), "MPI_Get_library_version");
  const std::string_view version = text.data();
#ifdef OPEN_MPI
  const bool foreign = version.starts_with("MPICH");
#else
  const bool foreign = version.starts_with("Open MPI");
#endif
  if (foreign)
    throw Error(ErrorCode::incompatible,
                "libsluice_adios2.so was built for another MPI than this program's (" +
                    std::string(version.substr(0, version.find_first_of(",\n"))) +
                    "). Build integrations/adios2 against the program's ADIOS2.");
}

}  // namespace

std::shared_ptr<Cohort> cohort_of(const adios2::helper::Comm& comm) {
  if (!comm.IsMPI() || comm.Size() == 1) return nullptr;
  require_own_mpi();
  return mpi_cohort(adios2::helper::CommAsMPI(comm));
}

#else

std::shared_ptr<Cohort> cohort_of(const adios2::helper::Comm& comm) {
  if (comm.Size() == 1) return nullptr;
  throw Error(ErrorCode::incompatible,
              "libsluice_adios2.so was built for an ADIOS2 without MPI, but this program has "
              "several ranks. Build integrations/adios2 against the program's ADIOS2.");
}

#endif

}  // namespace sluice::adios
