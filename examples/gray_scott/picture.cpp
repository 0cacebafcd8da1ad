#include "picture.hpp"

#include <png.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <stdexcept>

namespace gray_scott {
namespace {

using Colour = std::array<double, 3>;

constexpr std::uint64_t pixels_per_cell = 4;
constexpr double brightest_value = 0.38;
constexpr std::array<Colour, 7> palette{{{9, 16, 38},
                                         {14, 44, 84},
                                         {13, 92, 124},
                                         {30, 152, 150},
                                         {150, 205, 160},
                                         {250, 205, 120},
                                         {250, 135, 80}}};

// The Catmull-Rom spline between the middle two of four values.
double spline(const std::array<double, 4>& p, double t) {
  const double cubic = 3 * (p[1] - p[2]) + p[3] - p[0];
  const double square = 2 * p[0] - 5 * p[1] + 4 * p[2] - p[3];
  return p[1] + 0.5 * t * (p[2] - p[0] + t * (square + t * cubic));
}

// Stretches the periodic rows and turns them into columns. Twice is a bicubic enlargement.
Slice stretch_and_transpose(const Slice& slice) {
  Slice result{slice.width * pixels_per_cell, slice.height, {}};
  result.values.reserve(result.height * result.width);
  for (std::uint64_t x = 0; x < result.height; ++x)
    for (std::uint64_t y = 0; y < slice.height; ++y) {
      std::array<double, 4> near{};
      for (std::uint64_t i = 0; i < near.size(); ++i)
        near[i] = slice.values[y * slice.width +
                               (x / pixels_per_cell + slice.width + i - 1) % slice.width];
      result.values.push_back(spline(near, double(x % pixels_per_cell) / pixels_per_cell));
    }
  return result;
}

Colour colour_of(double value) {
  const double place = std::clamp(value / brightest_value, 0.0, 1.0) * (palette.size() - 1);
  const std::size_t below = std::min(static_cast<std::size_t>(place), palette.size() - 2);
  Colour colour{};
  for (std::size_t channel = 0; channel < colour.size(); ++channel)
    colour[channel] =
        std::lerp(palette[below][channel], palette[below + 1][channel], place - double(below));
  return colour;
}

// A lamp at the upper left shines on a surface with these slopes.
Colour lit(Colour colour, double rightward, double downward) {
  const double length = std::sqrt(1 + rightward * rightward + downward * downward);
  const double diffuse = std::max(0.0, 0.45 * rightward + 0.55 * downward + 0.70) / length;
  const double glint =
      std::pow(std::max(0.0, 0.24 * rightward + 0.30 * downward + 0.92) / length, 60);
  for (double& channel : colour) channel = channel * (0.4 + 0.8 * diffuse) + 110 * glint;
  return colour;
}

std::vector<png_byte> paint(const Slice& relief) {
  constexpr double steepness = 4.0 * pixels_per_cell;
  const auto at = [&](std::uint64_t y, std::uint64_t x) {
    return relief.values[y % relief.height * relief.width + x % relief.width];
  };
  std::vector<png_byte> pixels;
  pixels.reserve(3 * relief.values.size());
  for (std::uint64_t y = 0; y < relief.height; ++y)
    for (std::uint64_t x = 0; x < relief.width; ++x) {
      const double rightward = steepness * (at(y, x + 1) - at(y, x + relief.width - 1));
      const double downward = steepness * (at(y + 1, x) - at(y + relief.height - 1, x));
      for (const double channel : lit(colour_of(at(y, x)), rightward, downward))
        pixels.push_back(static_cast<png_byte>(std::min(channel, 255.0)));
    }
  return pixels;
}

}  // namespace

void draw(const Slice& slice, const std::string& file) {
  if (!std::ranges::all_of(slice.values, [](double value) { return std::isfinite(value); }))
    throw std::runtime_error("the simulation has diverged");
  const Slice relief = stretch_and_transpose(stretch_and_transpose(slice));
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<png_uint_32>(relief.width),
                  .height = static_cast<png_uint_32>(relief.height),
                  .format = PNG_FORMAT_RGB};
  const std::string draft = file + ".part";
  if (png_image_write_to_file(&image, draft.c_str(), 0, paint(relief).data(), 0, nullptr) == 0)
    throw std::runtime_error("cannot write " + file + ": " + image.message);
  std::filesystem::rename(draft, file);
}

}  // namespace gray_scott
