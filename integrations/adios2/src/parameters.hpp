// From an IO's parameters, which have SST's meanings and defaults, to Sluice's options.
#pragma once

#include <sluice/options.hpp>

#include "types.hpp"

namespace sluice::adios {

// Rank 0 warns of keys that look misspelt.
Options writer_options(const core::Engine& engine, const adios2::helper::Comm& comm);
// Collective, since under RegistrationMethod=Screen rank 0 reads the contact from standard input.
Options reader_options(const core::Engine& engine, const adios2::helper::Comm& comm);

// Whether StatsLevel asks for the arrays' Min and Max.
bool wants_statistics(const core::Engine& engine);

}  // namespace sluice::adios
