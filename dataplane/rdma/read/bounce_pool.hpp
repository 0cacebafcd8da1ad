// Where bytes land on their way to memory that is not registered. Pinning a destination for one
// read costs about as much as this copy, and would open the program's arrays to the NIC.
#pragma once

#include <algorithm>
#include <array>

#include "dataplane/rdma/fabric/fabric_buffer.hpp"

namespace sluice::rdma {

class BouncePool {
 public:
  static constexpr std::size_t size = 8 * base::MiB;
  // Short enough to be copied from the cache, while the next ones are on the wire.
  static constexpr std::size_t longest_piece = 256 * base::KiB;

  explicit BouncePool(const Domain& domain) : memory_(domain, size) {}

  [[nodiscard]] std::span<std::byte> bytes() const { return memory_.bytes(); }

  // The lowest room, which is the warmest; or null.
  std::byte* take(std::size_t length) {
    auto* const first = std::search_n(taken_.begin(), taken_.end(), units_in(length), false);
    if (first == taken_.end()) return nullptr;
    std::fill_n(first, units_in(length), true);
    return &bytes()[(first - taken_.begin()) * unit];
  }

  void give_back(const std::byte* piece, std::size_t length) {
    std::fill_n(&taken_.at((piece - bytes().data()) / unit), units_in(length), false);
  }

 private:
  static constexpr std::size_t unit = 8 * base::KiB;
  static std::size_t units_in(std::size_t length) { return (length + unit - 1) / unit; }

  FabricBuffer memory_;
  std::array<bool, size / unit> taken_{};
};

}  // namespace sluice::rdma
