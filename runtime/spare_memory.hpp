// How much more memory this process can touch before the kernel kills something.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

namespace sluice::inline runtime {

struct SpareMemory {
  std::uint64_t bytes;
  std::string bound;       // a clause that names what leaves only so much
  std::uint64_t capacity;  // the least of the host's memory and the groups' limits
};

// The least that the host and this process's control groups have left. `root` holds proc and sys.
SpareMemory spare_memory(const std::filesystem::path& root = "/");

// Keeps a host's ranks from running into the OOM killer together. They all put at the same moment,
// and each would find room for itself. So each takes a slice at a time, and leaves room for one
// slice of every other's.
class MemoryGuard {
 public:
  explicit MemoryGuard(
      std::uint32_t ranks_on_host = 1,
      std::function<SpareMemory()> measure = [] { return spare_memory(); })
      : ranks_(ranks_on_host), measure_(std::move(measure)) {}

  // How much of `wanted` may be taken before asking again: all, or a multiple of 2 MiB. Throws
  // resource_exhausted unless all of it fits.
  [[nodiscard]] std::uint64_t next_slice(std::uint64_t wanted, std::string_view action) const;

 private:
  std::uint32_t ranks_;
  std::function<SpareMemory()> measure_;
};

}  // namespace sluice::inline runtime
