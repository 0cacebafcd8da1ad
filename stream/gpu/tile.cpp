#include "stream/gpu/tile.hpp"

#include <algorithm>
#include <utility>

namespace sluice::stream::gpu {
namespace {

void advance(Tile& tile, const Axis& axis, std::uint64_t steps) {
  tile.from += static_cast<std::int64_t>(steps) * axis.from;
  tile.to += static_cast<std::int64_t>(steps) * axis.to;
}

}  // namespace

std::uint64_t Tile::bytes() const {
  std::uint64_t total = run;
  for (const Axis& axis : axes) total *= axis.count;
  return total;
}

void Tile::order_by(Side side) {
  for (Axis& axis : axes) {
    if (axis.*side >= 0) continue;
    advance(*this, axis, axis.count - 1);
    axis = {axis.count, -axis.from, -axis.to};
  }
  // Of two loops with one stride, as in a sliding window, the longer makes the better row.
  std::ranges::sort(axes, {},
                    [side](const Axis& axis) { return std::pair(-(axis.*side), axis.count); });
  run = simplify(axes, 0, run);
}

void for_each_part(const Tile& tile, std::uint64_t most_bytes,
                   FunctionRef<void(const Tile&)> visit) {
  const std::uint64_t bytes = tile.bytes();
  if (bytes <= most_bytes) return visit(tile);
  const Axis outer = tile.axes.empty() ? Axis{tile.run, 1, 1} : tile.axes.front();
  const std::uint64_t at_once = std::max<std::uint64_t>(1, most_bytes / (bytes / outer.count));
  for (std::uint64_t done = 0; done < outer.count; done += at_once) {
    Tile part = tile;
    advance(part, outer, done);
    (part.axes.empty() ? part.run : part.axes.front().count) =
        std::min(at_once, outer.count - done);
    part.run = simplify(part.axes, 0, part.run);
    for_each_part(part, most_bytes, visit);
  }
}

Legs::Legs(const Tile& tile, Side once) : in(tile), out(tile) {
  in.to = out.from = 0;
  auto stride = static_cast<std::int64_t>(tile.run);
  for (std::size_t i = tile.axes.size(); i-- > 0;) {
    const bool repeats = tile.axes[i].*once == 0;
    in.axes[i].to = out.axes[i].from = repeats ? 0 : stride;
    if (repeats)
      (once == &Axis::from ? in : out).axes[i].count = 1;
    else
      stride *= static_cast<std::int64_t>(tile.axes[i].count);
  }
  for (Tile* leg : {&in, &out}) leg->run = simplify(leg->axes, 0, leg->run);
}

}  // namespace sluice::stream::gpu
