// Finds the blocks that meet a box without looking at them all: a bounding-volume hierarchy.
#pragma once

#include "stream/model/limits.hpp"

namespace sluice::stream {

// The coordinates from `begin` up to, but not including, `end`.
struct Interval {
  std::uint64_t begin;
  std::uint64_t end;
};

// One interval for each dimension.
using Bounds = std::span<const Interval>;

class BlockIndex {
 public:
  // The blocks have this many dimensions, and outlive the index.
  BlockIndex(std::span<const Block> blocks, std::size_t dimensions);

  // Replaces `found` with the numbers of the blocks that share an element with `box`, ascending.
  void find(Bounds box, std::vector<std::size_t>& found) const;

 private:
  // Node n has the children 2n + 1 and 2n + 2, which halve its blocks.
  void build(std::size_t node, std::span<std::size_t> blocks);
  void search(std::size_t node, std::span<const std::size_t> blocks, Bounds box,
              std::vector<std::size_t>& found) const;
  [[nodiscard]] Interval extent(std::size_t block, std::size_t axis) const;

  std::span<const Block> blocks_;
  std::size_t dimensions_;
  std::vector<std::size_t> order_;
  std::vector<Interval> node_bounds_;
};

}  // namespace sluice::stream
