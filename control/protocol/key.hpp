#pragma once

#include <array>
#include <cstddef>

namespace sluice::control {

// A secret, a public key or a token.
using Key = std::array<std::byte, 32>;

}  // namespace sluice::control
