#include "stream/model/block_index.hpp"

#include <algorithm>

namespace sluice::stream {
namespace {

constexpr std::size_t leaf_size = 8;

bool overlap(Interval a, Interval b) { return a.begin < b.end && b.begin < a.end; }

}  // namespace

BlockIndex::BlockIndex(std::span<const Block> blocks, std::size_t dimensions)
    : blocks_(blocks), dimensions_(dimensions) {
  for (std::size_t block = 0; block < blocks.size(); ++block)
    if (std::ranges::count(blocks[block].box.count, 0) == 0) order_.push_back(block);
  build(0, order_);
}

void BlockIndex::find(Bounds box, std::vector<std::size_t>& found) const {
  found.clear();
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
    if (const double spread = static_cast<double>(all.end - all.begin) / lengths;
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
  const auto meets_box = [&](auto interval_along) {
    for (std::size_t axis = 0; axis < dimensions_; ++axis)
      if (!overlap(interval_along(axis), box[axis])) return false;
    return true;
  };
  if (blocks.size() <= leaf_size || dimensions_ == 0) {
    for (const std::size_t block : blocks)
      if (meets_box([&](std::size_t axis) { return extent(block, axis); })) found.push_back(block);
  } else if (meets_box([&](std::size_t axis) { return node_bounds_[node * dimensions_ + axis]; })) {
    search(2 * node + 1, blocks.first(blocks.size() / 2), box, found);
    search(2 * node + 2, blocks.subspan(blocks.size() / 2), box, found);
  }
}

Interval BlockIndex::extent(std::size_t block, std::size_t axis) const {
  const Box& box = blocks_[block].box;
  return {box.start[axis], box.start[axis] + box.count[axis]};
}

}  // namespace sluice::stream
