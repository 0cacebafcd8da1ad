// Cuts a box into tiles, each of which one layer supplies or none does. That checks coverage by
// geometry, and fetches no element twice where layers overlap.
#pragma once

#include <algorithm>
#include <optional>

#include "base/function_ref.hpp"
#include "stream/model/block_index.hpp"

namespace sluice::stream {

// How many of start, start + every, ... lie before `edge`, up to `count`.
constexpr std::uint64_t selected_before(std::uint64_t edge, std::uint64_t start,
                                        std::uint64_t count, std::uint64_t every) {
  return edge <= start ? 0 : std::min(count, (edge - start - 1) / every + 1);
}

class Tiler {
 public:
  using Visit = FunctionRef<void(Bounds tile, std::optional<std::size_t> layer)>;

  // `layers` holds the bounds of `count` layers, end to end. Each lies in `box` and is not empty.
  // Where they overlap, the last wins.
  void tile(Bounds box, Bounds layers, std::size_t count, Visit visit);

 private:
  struct Cut {
    std::size_t axis;
    std::uint64_t at;
  };

  void divide(std::size_t first, Visit visit);
  Cut choose_cut(std::size_t first);
  [[nodiscard]] bool covers_tile(std::size_t layer) const;
  [[nodiscard]] Interval along(std::size_t layer, std::size_t axis) const {
    return layers_[layer * tile_.size() + axis];
  }

  Bounds layers_;
  std::vector<Interval> tile_;
  // For each tile on the way down to this one, the layers that meet it, ascending.
  std::vector<std::size_t> stack_;
  std::vector<std::uint64_t> edges_;
};

}  // namespace sluice::stream
