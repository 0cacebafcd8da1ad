#pragma once

#include <adios2/helper/adiosComm.h>

#include <memory>
#include <sluice/cohort.hpp>

namespace sluice::adios {

// Null for a lone process, which a program can be even with an MPI build of ADIOS2.
std::shared_ptr<Cohort> cohort_of(const adios2::helper::Comm& comm);

}  // namespace sluice::adios
