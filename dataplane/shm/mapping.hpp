#pragma once

#include "base/mapping.hpp"

namespace sluice::dataplane::shm {

// Throws SLUICE_INVALID unless the file has this length and can never lose it.
void require_sealed(int memfd, std::uint64_t length);

// A writer's region as read-only memory. It needs neither the descriptor nor the writer to last.
base::Mapping map_region(int memfd, std::uint64_t length);

}  // namespace sluice::dataplane::shm
