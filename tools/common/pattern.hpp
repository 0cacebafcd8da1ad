// Test data in which every word tells its source and its place.
#pragma once

#include <cstdint>
#include <span>

namespace sluice::tools {

class Pattern {
 public:
  explicit Pattern(std::uint64_t seed) : seed_(seed * 0xd1342543de82ef95) {}

  void fill(std::span<std::uint64_t> words) const {
    for (std::size_t i = 0; i < words.size(); ++i) words[i] = word(i);
  }

  // words.size() if all are right.
  [[nodiscard]] std::size_t first_wrong(std::span<const std::uint64_t> words) const {
    std::size_t i = 0;
    while (i < words.size() && words[i] == word(i)) ++i;
    return i;
  }

 private:
  // Never 0, so an untouched buffer is wrong everywhere.
  [[nodiscard]] std::uint64_t word(std::size_t index) const {
    return (seed_ + index * 0x9e3779b97f4a7c15) | std::uint64_t{1} << 63;
  }

  std::uint64_t seed_;
};

}  // namespace sluice::tools
