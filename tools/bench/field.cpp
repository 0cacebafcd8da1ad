#include "tools/bench/field.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace sluice::tools::bench {
namespace {

// One element in each page depends on the step, so a stale page shows.
constexpr std::uint64_t stamp_spacing = 512;
constexpr std::uint64_t sample_spacing = 16 * stamp_spacing;

constexpr std::uint64_t tiles = 500;

std::uint64_t tile_length(std::uint64_t tile, int step) {
  return 50 + (tile * 7919 + static_cast<std::uint64_t>(step) * 104729) % 101;
}

std::uint64_t particles_before(std::uint64_t tile, int step) {
  std::uint64_t count = 0;
  while (tile-- > 0) count += tile_length(tile, step);
  return count;
}

// A wave packet that fills about half of a uniform medium, in layers of 256 x 256.
double wave_packet(std::uint64_t index) {
  const auto coordinate = [index](int axis) {
    return static_cast<double>((index >> 8 * axis) % 256);
  };
  const double x = coordinate(0) / 128 - 1;
  const double y = coordinate(1) / 128 - 1;
  return 1 + std::max(0.0, 0.64 - x * x - y * y) * std::sin(9 * x + 5 * y + 3 * coordinate(2) / 16);
}

// Any finite double.
double random_bits(std::uint64_t seed) {
  std::uint64_t bits = (seed + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 32) * 0xd6e8feb86659fd93;
  return std::bit_cast<double>((bits ^ bits >> 32) & ~(std::uint64_t{1} << 62));
}

}  // namespace

void Field::put(Writer& writer, int step) {
  if (workload_.access == Access::particles) return put_particles(writer, step);
  if (step == 0) box_ = slab(shape_, group_.rank(), group_.size());
  if (workload_.access == Access::in_place) {
    std::ranges::fill(writer.allocate<double>(name_, shape_, box_), static_cast<double>(step));
    return;
  }
  if (step == 0) values_.resize(volume(box_.count));
  // A writer's slab is contiguous in the whole array.
  const std::uint64_t first = box_.start[0] * shape_[1] * shape_[2];
  const std::uint64_t spacing = step == 0 ? 1 : stamp_spacing;
  for (std::uint64_t i = (spacing - first % spacing) % spacing; i < values_.size(); i += spacing)
    values_[i] = value_at(first + i, step);
  writer.put<double>(name_, shape_, box_, values_);
}

void Field::get(Reader& reader, int step) {
  if (workload_.access == Access::particles) shape_ = {particles_before(tiles, step)};
  const bool has_new_box = workload_.access == Access::particles || step == 0;
  if (has_new_box) box_ = readers_box();
  if (workload_.access == Access::in_place) {
    was_right_in_place_ = visit_in_place(reader, step);
    return;
  }
  if (has_new_box) values_.resize(volume(box_.count));
  reader.get<double>(name_, box_, values_);
  if (workload_.access == Access::one_by_one) reader.wait();
}

bool Field::holds(int step) const {
  const std::uint64_t spacing = step < warm_up_steps ? 1 : sample_spacing;
  for (std::uint64_t i = 0; i < values_.size(); i += spacing)
    if (values_[i] != value_at(index_in_array(i), step)) return false;
  return was_right_in_place_;
}

void Field::put_particles(Writer& writer, int step) {
  const Box own_tiles = slab(Dims{tiles}, group_.rank(), group_.size());
  const std::uint64_t end_tile = own_tiles.start[0] + own_tiles.count[0];
  const std::uint64_t first = particles_before(own_tiles.start[0], step);
  shape_ = {particles_before(tiles, step)};
  box_ = {{first}, {particles_before(end_tile, step) - first}};
  // The array's elements stay, but for the stamps; a rank's share of them moves.
  for (std::uint64_t i = values_.size(); i < shape_[0]; ++i) values_.push_back(value_at(i, step));
  for (std::uint64_t i = 0; i < values_.size(); i += stamp_spacing) values_[i] = value_at(i, step);
  Box block{{first}, {0}};
  for (std::uint64_t tile = own_tiles.start[0]; tile < end_tile; ++tile) {
    block.start[0] += std::exchange(block.count[0], tile_length(tile, step));
    writer.put<double>(name_, shape_, block,
                       std::span(values_).subspan(block.start[0], block.count[0]));
  }
}

Box Field::readers_box() const {
  Box box = slab(shape_, group_.rank(), group_.size(), workload_.access == Access::pencils ? 2 : 0);
  if (workload_.access == Access::slice) {
    box.start[1] = shape_[1] / 2;
    box.count[1] = 1;
  }
  return box;
}

// Visits the box's share of each block that it meets.
bool Field::visit_in_place(Reader& reader, int step) const {
  const Variable& variable = reader.variable(name_);
  if (variable.shape != shape_) return false;
  const std::vector<Block>& blocks = variable.blocks;
  const std::uint64_t layer = shape_[1] * shape_[2];
  std::uint64_t matches = 0;
  for (std::size_t block = 0; block < blocks.size(); ++block) {
    const Box& theirs = blocks[block].box;
    const std::uint64_t begin = std::max(box_.start[0], theirs.start[0]);
    const std::uint64_t end =
        std::min(box_.start[0] + box_.count[0], theirs.start[0] + theirs.count[0]);
    if (begin >= end || volume(theirs.count) != theirs.count[0] * layer) continue;
    const std::span<const double> share =
        reader.view<double>(name_, block)
            .subspan((begin - theirs.start[0]) * layer, (end - begin) * layer);
    matches += std::count(share.begin(), share.end(), static_cast<double>(step));
  }
  return matches == volume(box_.count);
}

double Field::value_at(std::uint64_t index, int step) const {
  const int stamp = index % stamp_spacing == 0 ? step : 0;
  if (workload_.values == Values::smooth) return wave_packet(index) + stamp;
  if (workload_.values == Values::noise)
    return random_bits(index + (static_cast<std::uint64_t>(number_) << 32) +
                       (static_cast<std::uint64_t>(stamp) << 48));
  return static_cast<double>(index) + 0.5 * number_ + 1e9 * stamp;
}

std::uint64_t Field::index_in_array(std::uint64_t index_in_box) const {
  std::uint64_t index = 0;
  std::uint64_t stride = 1;
  for (std::size_t axis = shape_.size(); axis-- > 0;) {
    index += (box_.start[axis] + index_in_box % box_.count[axis]) * stride;
    index_in_box /= box_.count[axis];
    stride *= shape_[axis];
  }
  return index;
}

}  // namespace sluice::tools::bench
