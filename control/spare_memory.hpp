// How much more memory this process can touch before the kernel kills something.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace sluice::control {

struct SpareMemory {
  std::uint64_t bytes;
  std::string bound;  // a clause that names what leaves only so much
};

// The least that the host and this process's control groups have left. `root` holds proc and sys.
SpareMemory spare_memory(const std::filesystem::path& root = "/");

}  // namespace sluice::control
