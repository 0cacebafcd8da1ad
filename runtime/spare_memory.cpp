#include "runtime/spare_memory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <optional>

#include "base/bytes.hpp"
#include "runtime/failure.hpp"

namespace sluice::inline runtime {
namespace {

using std::filesystem::path;

struct Hierarchy {
  std::string_view tag;  // what stands between its number and the group in /proc/self/cgroup
  const char* mount;
  const char* limit_file;
  // In memory.stat. The rest is cache, which the kernel gives back before it kills.
  std::array<std::string_view, 2> held;
};

constexpr std::array hierarchies{
    Hierarchy{"::", "sys/fs/cgroup", "memory.max", {"anon", "shmem"}},
    Hierarchy{
        ":memory:", "sys/fs/cgroup/memory", "memory.limit_in_bytes", {"total_rss", "total_shmem"}}};

// The number after `key`, or the file's first word if there is no key.
std::optional<std::uint64_t> figure_in(const path& file, std::string_view key = {}) {
  std::ifstream words(file);
  for (std::string word; word != key && words >> word;) {
  }
  std::uint64_t figure = 0;
  return words >> figure ? std::optional(figure) : std::nullopt;
}

std::optional<SpareMemory> spare_in(const path& group, const Hierarchy& hierarchy) {
  const std::optional<std::uint64_t> limit = figure_in(group / hierarchy.limit_file);
  if (!limit) return std::nullopt;
  std::uint64_t bytes = *limit;
  std::ifstream statistics(group / "memory.stat");
  std::uint64_t used = 0;
  for (std::string kind; statistics >> kind >> used;)
    if (std::ranges::count(hierarchy.held, kind) > 0) bytes -= std::min(bytes, used);
  return SpareMemory{bytes,
                     fmt::format("the job has {} bytes left of its limit of {} ({})", bytes, *limit,
                                 (group / hierarchy.limit_file).string()),
                     *limit};
}

}  // namespace

SpareMemory spare_memory(const path& root) {
  const auto bytes_of_host = [&](std::string_view key) {
    const std::optional<std::uint64_t> kibibytes = figure_in(root / "proc/meminfo", key);
    return kibibytes ? *kibibytes * KiB : UINT64_MAX;
  };
  const std::uint64_t on_host = bytes_of_host("MemAvailable:");
  SpareMemory least{on_host, fmt::format("the host has {} bytes available", on_host),
                    bytes_of_host("MemTotal:")};

  std::ifstream memberships(root / "proc/self/cgroup");
  int number = 0;
  for (std::string line; std::getline(memberships >> number, line);) {
    for (const Hierarchy& hierarchy : hierarchies) {
      if (!line.starts_with(hierarchy.tag)) continue;
      // A batch system limits the job, which is some way above the task's own group.
      for (path group = line.substr(hierarchy.tag.size());; group = group.parent_path()) {
        const auto spare = spare_in(root / hierarchy.mount / group.relative_path(), hierarchy);
        if (spare && spare->bytes < least.bytes)
          least = {spare->bytes, spare->bound, least.capacity};
        if (spare) least.capacity = std::min(least.capacity, spare->capacity);
        if (!group.has_relative_path()) break;
      }
    }
  }
  return least;
}

std::uint64_t MemoryGuard::next_slice(std::uint64_t wanted, std::string_view action) const {
  if (wanted < MiB) return wanted;  // Asking would take longer than allocating.
  const SpareMemory spare = measure_();
  const std::uint64_t slice =
      round_up(std::clamp<std::uint64_t>(spare.capacity / 64 / ranks_, 1, 64 * MiB), 2 * MiB);
  // Page tables, and the kernel's late counting, get a slice too.
  if (wanted + ranks_ * slice > spare.bytes)
    fail(ErrorCode::resource_exhausted,
         "cannot {}: out of memory: {}{}; put less, or lower QueueLimit", action, spare.bound,
         ranks_ > 1 ? fmt::format(", for {} ranks", ranks_) : "");
  return std::min(wanted, slice);
}

}  // namespace sluice::inline runtime
