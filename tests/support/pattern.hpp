// Test data in which every element tells its step and its place.
#pragma once

#include <sluice/types.hpp>

namespace sluice::test {

using Word = std::uint64_t;

// What no element ever is, to show a destination that was left untouched.
inline constexpr Word poison = 0;

constexpr Word word_at(std::uint64_t step, std::uint64_t index) {
  return ((step << 36) + index + 1) * 0x9e3779b97f4a7c15;  // An odd factor keeps them distinct.
}

void fill_pattern(std::uint64_t step, const Dims& shape, const Box& box, std::span<Word> out);
std::vector<Word> pattern(std::uint64_t step, const Dims& shape, const Box& box);

// Throws a std::logic_error that names the first wrong element.
void verify_pattern(std::uint64_t step, const Dims& shape, const Box& box,
                    std::span<const Word> data);

}  // namespace sluice::test
