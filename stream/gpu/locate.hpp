// Tells GPU memory from the host's, through the drivers that the program itself has loaded.
#pragma once

#include "stream/gpu/driver.hpp"

namespace sluice::stream::gpu {

// Empty for host memory, and then `stream`, if there is one, has finished its work. Throws for
// memory that neither a driver nor the processor can reach, where that can be told.
std::optional<Place> locate(const void* address, void* stream);

}  // namespace sluice::stream::gpu
