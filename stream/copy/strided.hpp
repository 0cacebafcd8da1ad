// A box of elements on its way from one buffer to another, as nested loops around a run of bytes.
#pragma once

#include <cstdint>

#include "base/bytes.hpp"

namespace sluice::stream {

// Of every block in a region: a cache line.
constexpr std::uint64_t block_alignment = 64;

// One loop. The strides are in bytes.
struct Axis {
  std::uint64_t count;
  std::int64_t from;
  std::int64_t to;
};

// Outermost first.
using Axes = std::span<const Axis>;

// Rewrites the loops from `first` on as the fewest that copy the same bytes. Returns their run.
std::uint64_t simplify(std::vector<Axis>& axes, std::size_t first, std::uint64_t element_size);

inline void prefetch(ByteView bytes) {
  for (std::size_t at = 0; at < bytes.size(); at += block_alignment) __builtin_prefetch(&bytes[at]);
}

void copy_strided(std::byte* to, const std::byte* from, std::uint64_t run, Axes axes);

}  // namespace sluice::stream
