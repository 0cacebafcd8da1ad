// Fortran's binding refuses a Put of the wrong type in a function that is given the variable, but
// not the engine. So the process keeps a record, and each writer looks there for its own variables.
#pragma once

#include <cstdint>

#include "types.hpp"

namespace sluice::adios {

// `variable` is only compared, never followed. Any thread may call these.
void note_refused_put(const core::VariableBase* variable);

// How many have been noted.
std::uint64_t refused_puts();

// A variable of `io` that was refused since `refused_puts` gave `count`, or null.
const core::VariableBase* refused_since(std::uint64_t count, const core::IO& io);

}  // namespace sluice::adios
