#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gray_scott {

struct Slice {
  std::uint64_t height = 0;
  std::uint64_t width = 0;
  std::vector<double> values;  // row by row
};

// Draws a concentration as a lit relief. The PNG file is replaced whole, so a viewer can follow it.
void draw(const Slice& slice, const std::string& file);

}  // namespace gray_scott
