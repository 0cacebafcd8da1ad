#include "stream/strided.hpp"

#include <algorithm>

namespace sluice::stream {
namespace {

// With a constant Run, each memcpy is a plain load and store.
template <class Run>
void copy_row(std::byte* to, const std::byte* from, Run run, const Axis& axis) {
  for (std::int64_t i = 0; i < static_cast<std::int64_t>(axis.count); ++i)
    std::memcpy(to + i * axis.to, from + i * axis.from, run);
}

template <class Run>
void copy_nested(std::byte* to, const std::byte* from, Run run, Axes axes) {
  const Axis& outer = axes.front();
  if (axes.size() == 1) return copy_row(to, from, run, outer);
  for (std::int64_t i = 0; i < static_cast<std::int64_t>(outer.count); ++i)
    copy_nested(to + i * outer.to, from + i * outer.from, run, axes.subspan(1));
}

template <std::size_t Size>
using FixedRun = std::integral_constant<std::size_t, Size>;

}  // namespace

std::uint64_t simplify(std::vector<Axis>& axes, std::size_t first, std::uint64_t element_size) {
  std::size_t end = first;
  for (std::size_t next = first; next < axes.size(); ++next) {
    const Axis axis = axes[next];
    const auto count = static_cast<std::int64_t>(axis.count);
    if (count == 1) continue;
    if (end > first && axes[end - 1].from == count * axis.from &&
        axes[end - 1].to == count * axis.to)
      axes[end - 1] = {axes[end - 1].count * axis.count, axis.from, axis.to};
    else
      axes[end++] = axis;
  }
  std::uint64_t run = element_size;
  if (const auto size = static_cast<std::int64_t>(element_size);
      end > first && axes[end - 1].from == size && axes[end - 1].to == size)
    run *= axes[--end].count;
  axes.resize(end);
  return run;
}

void copy_strided(std::byte* to, const std::byte* from, std::uint64_t run, Axes axes) {
  if (axes.empty()) return void(std::memcpy(to, from, run));
  switch (run) {
    case 1:
      return copy_nested(to, from, FixedRun<1>(), axes);
    case 2:
      return copy_nested(to, from, FixedRun<2>(), axes);
    case 4:
      return copy_nested(to, from, FixedRun<4>(), axes);
    case 8:
      return copy_nested(to, from, FixedRun<8>(), axes);
    case 16:
      return copy_nested(to, from, FixedRun<16>(), axes);
    default:
      return copy_nested(to, from, run, axes);
  }
}

}  // namespace sluice::stream
