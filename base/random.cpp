#include "base/random.hpp"

#include <sys/random.h>

#include "base/system_error.hpp"

namespace sluice::inline base {

void fill_random(std::span<std::byte> bytes) {
  const auto fill_some = [&] { return getrandom(bytes.data(), bytes.size(), 0); };
  while (!bytes.empty())
    bytes = bytes.subspan(checked(uninterrupted(fill_some), "cannot get random bytes"));
}

}  // namespace sluice::inline base
