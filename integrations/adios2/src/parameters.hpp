// From an IO's parameters, which have SST's meanings and defaults, to Sluice's options. A bad value
// is a std::invalid_argument, as in SST.
#pragma once

#include <sluice/reader.hpp>
#include <sluice/writer.hpp>

#include "types.hpp"

namespace sluice::adios {

// Both are collective. Rank 0 warns of keys that look misspelt, and under RegistrationMethod=Screen
// a reader's takes the contact from standard input.
Writer open_writer(const core::Engine& engine, const adios2::helper::Comm& comm);
Reader open_reader(const core::Engine& engine, const adios2::helper::Comm& comm);

// Whether StatsLevel asks for the arrays' Min and Max.
bool wants_statistics(const core::Engine& engine);

}  // namespace sluice::adios
