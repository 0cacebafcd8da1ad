#include "tools/common/units.hpp"

#include <fmt/core.h>

#include <array>

#include "base/text.hpp"

namespace sluice::tools {

std::string format_bytes(double bytes) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  std::size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < units.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.3g} {}", bytes, units.at(unit));
}

std::string format_duration(double seconds) {
  if (seconds < 60) return fmt::format("{:.1f} s", seconds);
  const auto whole = static_cast<std::uint64_t>(seconds);
  if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string format_ranks(const std::set<int>& ranks) {
  std::vector<std::string> runs;
  for (auto next = ranks.begin(); next != ranks.end();) {
    const int first = *next;
    int last = first;
    while (++next != ranks.end() && *next == last + 1) ++last;
    runs.push_back(first == last ? std::to_string(first) : fmt::format("{}-{}", first, last));
  }
  return base::join(runs, ",");
}

}  // namespace sluice::tools
