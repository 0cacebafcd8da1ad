// The kernel's random bytes, which are fit for secrets.
#pragma once

#include "base/bytes.hpp"

namespace sluice::inline base {

void fill_random(std::span<std::byte> bytes);

template <Plain T>
T random_value() {
  T value;
  fill_random(writable_bytes_of(value));
  return value;
}

}  // namespace sluice::inline base
