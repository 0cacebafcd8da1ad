// Reorders strided copies, and cuts them to fit a chunk. It knows nothing of drivers.
#pragma once

#include "base/function_ref.hpp"
#include "stream/copy/strided.hpp"

namespace sluice::stream::gpu {

// One of a copy's two buffers: &Axis::from or &Axis::to.
using Side = std::int64_t Axis::*;

// A strided copy, or a part of one.
struct Tile {
  Tile(std::uint64_t run_bytes, Axes loops) : run(run_bytes), axes(loops.begin(), loops.end()) {}

  [[nodiscard]] std::uint64_t bytes() const;
  // The same copy, with loops that go through one buffer from its lowest address to its highest.
  void order_by(Side side);

  // Of the first run, from the two buffers' addresses.
  std::int64_t from = 0;
  std::int64_t to = 0;
  std::uint64_t run;
  std::vector<Axis> axes;
};

// Cuts the outer loops first, so the parts keep the tile's order.
void for_each_part(const Tile& tile, std::uint64_t most_bytes,
                   FunctionRef<void(const Tile&)> visit);

// The same copy in two, through a buffer that holds the elements densely, in the tile's order.
// What the `once` side repeats, by a stride of 0, is there only once.
struct Legs {
  Legs(const Tile& tile, Side once);

  Tile in;
  Tile out;
};

}  // namespace sluice::stream::gpu
