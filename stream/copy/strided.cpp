#include "stream/copy/strided.hpp"

#include <algorithm>

#include "stream/copy/streaming_copy.hpp"

namespace sluice::stream {
namespace {

// A copy this large does not stay in the cache anyway. Short runs would leave lines half written.
constexpr std::uint64_t least_streamed_bytes = 8 * MiB;
constexpr std::uint64_t least_streamed_run = 512;

template <class CopyRun>
void copy_nested(std::byte* to, const std::byte* from, Axes axes, const CopyRun& copy_run) {
  if (axes.empty()) return copy_run(to, from);
  const Axis outer = axes.front();
  const auto count = static_cast<std::int64_t>(outer.count);
  if (axes.size() == 1)
    for (std::int64_t i = 0; i < count; ++i) copy_run(to + i * outer.to, from + i * outer.from);
  else
    for (std::int64_t i = 0; i < count; ++i)
      copy_nested(to + i * outer.to, from + i * outer.from, axes.subspan(1), copy_run);
}

// With a constant size, each memcpy is a plain load and store.
template <std::size_t Size>
constexpr auto fixed_run =
    [](std::byte* to, const std::byte* from) { std::memcpy(to, from, Size); };

bool is_worth_streaming(std::uint64_t run, Axes axes) {
  if (run < least_streamed_run) return false;
  for (const Axis& axis : axes) run *= axis.count;
  return run >= least_streamed_bytes;
}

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
  if (is_worth_streaming(run, axes)) {
    const StreamingCopy copy;
    return copy_nested(to, from, axes, [&](std::byte* a, const std::byte* b) { copy(a, b, run); });
  }
  switch (run) {
    case 1:
      return copy_nested(to, from, axes, fixed_run<1>);
    case 2:
      return copy_nested(to, from, axes, fixed_run<2>);
    case 4:
      return copy_nested(to, from, axes, fixed_run<4>);
    case 8:
      return copy_nested(to, from, axes, fixed_run<8>);
    case 16:
      return copy_nested(to, from, axes, fixed_run<16>);
    default:
      return copy_nested(to, from, axes,
                         [=](std::byte* a, const std::byte* b) { std::memcpy(a, b, run); });
  }
}

}  // namespace sluice::stream
