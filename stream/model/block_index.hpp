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
  // `extents` has each block's start and then its count, and outlives the index.
  BlockIndex(DimsView extents, std::size_t blocks, std::size_t dimensions)
      : extents_(extents), blocks_(blocks), dimensions_(dimensions) {}

  // Replaces `found` with the numbers of the blocks that share an element with `box`, ascending.
  void find(Bounds box, std::vector<std::size_t>& found);

 private:
  // Node n has the children 2n + 1 and 2n + 2, which halve its blocks.
  void build(std::size_t node, std::span<std::size_t> blocks);
  void search(std::size_t node, std::span<const std::size_t> blocks, Bounds box,
              std::vector<std::size_t>& found) const;
  [[nodiscard]] bool meets(std::size_t block, Bounds box) const;
  [[nodiscard]] Interval extent(std::size_t block, std::size_t axis) const;

  DimsView extents_;
  std::size_t blocks_;
  std::size_t dimensions_;
  std::size_t searches_ = 0;
  std::vector<std::size_t> order_;
  std::vector<Interval> node_bounds_;
};

}  // namespace sluice::stream
