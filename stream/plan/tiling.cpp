#include "stream/plan/tiling.hpp"

#include <algorithm>
#include <numeric>

namespace sluice::stream {

void Tiler::tile(Bounds box, Bounds layers, std::size_t count, Visit visit) {
  layers_ = layers;
  tile_.assign(box.begin(), box.end());
  stack_.resize(count);
  std::iota(stack_.begin(), stack_.end(), 0);
  divide(0, visit);
}

// The layers that meet tile_ are on the stack, from `first` to its top.
void Tiler::divide(std::size_t first, Visit visit) {
  const std::size_t end = stack_.size();
  if (first == end) return visit(tile_, std::nullopt);
  // Nothing shows from under a layer that covers the whole tile.
  for (std::size_t top = end - 1; top > first; --top)
    if (covers_tile(stack_[top])) first = top;
  if (first == end - 1 && covers_tile(stack_[first])) return visit(tile_, stack_[first]);

  const Cut cut = choose_cut(first);
  const Interval whole = tile_[cut.axis];
  for (const Interval half : {Interval{whole.begin, cut.at}, Interval{cut.at, whole.end}}) {
    tile_[cut.axis] = half;
    for (std::size_t i = first; i < end; ++i)
      if (const std::size_t layer = stack_[i];
          along(layer, cut.axis).begin < half.end && half.begin < along(layer, cut.axis).end)
        stack_.push_back(layer);
    divide(end, visit);
    stack_.resize(end);
  }
  tile_[cut.axis] = whole;
}

// The median edge keeps the recursion shallow. Of the axes, take the one where it splits fewest
// layers, since each split is one more piece to fetch.
Tiler::Cut Tiler::choose_cut(std::size_t first) {
  const std::span<const std::size_t> layers = std::span(stack_).subspan(first);
  Cut best{};
  std::ptrdiff_t fewest_splits = PTRDIFF_MAX;
  for (std::size_t axis = 0; axis < tile_.size() && fewest_splits > 0; ++axis) {
    edges_.clear();
    for (const std::size_t layer : layers)
      for (const std::uint64_t edge : {along(layer, axis).begin, along(layer, axis).end})
        if (tile_[axis].begin < edge && edge < tile_[axis].end) edges_.push_back(edge);
    if (edges_.empty()) continue;
    const auto median = edges_.begin() + std::ssize(edges_) / 2;
    std::ranges::nth_element(edges_, median);
    const std::ptrdiff_t splits = std::ranges::count_if(layers, [&](std::size_t layer) {
      return along(layer, axis).begin < *median && *median < along(layer, axis).end;
    });
    if (splits < fewest_splits) {
      fewest_splits = splits;
      best = {axis, *median};
    }
  }
  return best;
}

bool Tiler::covers_tile(std::size_t layer) const {
  for (std::size_t axis = 0; axis < tile_.size(); ++axis)
    if (along(layer, axis).begin > tile_[axis].begin || along(layer, axis).end < tile_[axis].end)
      return false;
  return true;
}

}  // namespace sluice::stream
