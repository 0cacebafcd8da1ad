#include "stream/model/block_index.hpp"

#include <algorithm>
#include <numeric>

namespace sluice::stream {
namespace {

constexpr std::size_t leaf_size = 8;

bool overlap(Interval a, Interval b) { return std::max(a.begin, b.begin) < std::min(a.end, b.end); }

}  // namespace

void BlockIndex::find(Bounds box, std::vector<std::size_t>& found) {
  // Building takes as long as dozens of scans, and most layouts are searched once or twice.
  constexpr std::size_t most_scans = 16;
  found.clear();
  if (++searches_ <= most_scans) {
    for (std::size_t block = 0; block < blocks_; ++block)
      if (meets(block, box)) found.push_back(block);
    return;
  }
  if (order_.size() != blocks_) {
    std::vector<std::size_t> order(blocks_);
    std::iota(order.begin(), order.end(), 0);
    build(0, order);
    order_ = std::move(order);
  }
  search(0, order_, box, found);
  std::ranges::sort(found);
}

void BlockIndex::build(std::size_t node, std::span<std::size_t> blocks) {
  if (blocks.size() <= leaf_size || dimensions_ == 0) return;
  node_bounds_.resize(std::max(node_bounds_.size(), (node + 1) * dimensions_));
  // Split where most blocks lie side by side, which need not be the longest axis.
  std::size_t best_axis = 0;
  double best_spread = 0;
  for (std::size_t axis = 0; axis < dimensions_; ++axis) {
    Interval all = extent(blocks.front(), axis);
    double lengths = 0;
    for (const std::size_t block : blocks) {
      const Interval each = extent(block, axis);
      all = {std::min(all.begin, each.begin), std::max(all.end, each.end)};
      lengths += static_cast<double>(each.end - each.begin);
    }
    node_bounds_[node * dimensions_ + axis] = all;
    if (const double spread = static_cast<double>(all.end - all.begin) / (lengths + 1);
        spread > best_spread) {
      best_spread = spread;
      best_axis = axis;
    }
  }
  const std::size_t half = blocks.size() / 2;
  std::ranges::nth_element(blocks, blocks.begin() + std::ssize(blocks) / 2, {},
                           [&](std::size_t block) { return extent(block, best_axis).begin; });
  build(2 * node + 1, blocks.first(half));
  build(2 * node + 2, blocks.subspan(half));
}

void BlockIndex::search(std::size_t node, std::span<const std::size_t> blocks, Bounds box,
                        std::vector<std::size_t>& found) const {
  if (blocks.size() <= leaf_size || dimensions_ == 0) {
    for (const std::size_t block : blocks)
      if (meets(block, box)) found.push_back(block);
    return;
  }
  for (std::size_t axis = 0; axis < dimensions_; ++axis)
    if (!overlap(node_bounds_[node * dimensions_ + axis], box[axis])) return;
  search(2 * node + 1, blocks.first(blocks.size() / 2), box, found);
  search(2 * node + 2, blocks.subspan(blocks.size() / 2), box, found);
}

bool BlockIndex::meets(std::size_t block, Bounds box) const {
  for (std::size_t axis = 0; axis < dimensions_; ++axis)
    if (!overlap(extent(block, axis), box[axis])) return false;
  return true;
}

Interval BlockIndex::extent(std::size_t block, std::size_t axis) const {
  const std::uint64_t start = extents_[2 * block * dimensions_ + axis];
  return {start, start + extents_[(2 * block + 1) * dimensions_ + axis]};
}

}  // namespace sluice::stream
