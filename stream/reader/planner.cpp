#include "stream/reader/planner.hpp"

#include <algorithm>

#include "stream/model/checks.hpp"

namespace sluice::stream {
namespace {

// How many of start, start + every, ... lie before `edge`, up to `count`.
std::uint64_t selected_before(std::uint64_t edge, std::uint64_t start, std::uint64_t count,
                              std::uint64_t every) {
  return edge <= start ? 0 : std::min(count, (edge - start - 1) / every + 1);
}

}  // namespace

void Planner::plan(StepLayout& layout, const GetRequest& request, std::uint64_t buffer_size,
                   Plan& plan) {
  const Variable& variable = layout.variable(request.name, request.type, /*is_value=*/false);
  if (request.block)
    (void)layout.place(variable, *request.block);
  else if (variable.kind == Kind::local_array)
    fail(ErrorCode::type_mismatch, "'{}' is a local array, which has no shape: name a block",
         variable.name);
  select(variable, request);
  require_buffer(variable.name, count_, variable.type, request.memory, buffer_size);

  plan.pieces.clear();
  plan.axes.clear();
  if (std::ranges::count(count_, 0) > 0) return;
  find_layers(layout, variable, request);
  for (std::size_t axis = 0; axis < count_.size(); ++axis) box_[axis] = {0, count_[axis]};
  tiler_.tile(box_, layers_, layer_blocks_.size(),
              [&](Bounds tile, std::optional<std::size_t> layer) {
                if (layer) {
                  const std::size_t block = layer_blocks_[*layer];
                  add_piece(plan, variable, variable.blocks[block], layout.place(variable, block),
                            tile, request.memory);
                } else if (!request.allow_gaps) {
                  fail_on_gap(variable, tile);
                }
              });
}

void Planner::select(const Variable& variable, const GetRequest& request) {
  const Box* block = request.block ? &variable.blocks[*request.block].box : nullptr;
  const Dims& extent = block != nullptr ? block->count : variable.shape;
  const std::size_t dimensions = extent.size();
  const bool whole = block != nullptr && request.start.empty() && request.count.empty();
  if ((!whole && (request.start.size() != dimensions || request.count.size() != dimensions)) ||
      (!request.every.empty() && request.every.size() != dimensions))
    fail(ErrorCode::invalid_argument,
         "'{}' has {} dimensions, but the selection's start has {} and its count {}{}",
         variable.name, dimensions, request.start.size(), request.count.size(),
         request.every.empty() ? "" : fmt::format(", and `every` {}", request.every.size()));
  if (std::ranges::count(request.every, 0) > 0)
    fail(ErrorCode::invalid_argument, "'{}': `every` must be at least 1", variable.name);

  start_.resize(dimensions);
  count_.resize(dimensions);
  every_.resize(dimensions);
  for (std::size_t axis = 0; axis < dimensions; ++axis) {
    const std::uint64_t every = request.every.empty() ? 1 : request.every[axis];
    const std::uint64_t start = whole ? 0 : request.start[axis];
    count_[axis] =
        whole ? selected_before(extent[axis], 0, extent[axis], every) : request.count[axis];
    if (!fits(start, count_[axis], extent[axis], every))
      fail(ErrorCode::out_of_bounds,
           "'{}': the box with start {} and count {}{} reaches outside {} {}", variable.name,
           to_text(request.start), to_text(request.count),
           request.every.empty() ? "" : ", every " + to_text(request.every) + ",",
           block != nullptr ? "the block's count" : "the shape", to_text(extent));
    start_[axis] = start + (block != nullptr ? block->start[axis] : 0);
    every_[axis] = every;
  }
}

void Planner::find_layers(StepLayout& layout, const Variable& variable, const GetRequest& request) {
  const std::size_t dimensions = count_.size();
  box_.resize(dimensions);
  for (std::size_t axis = 0; axis < dimensions; ++axis)
    box_[axis] = {start_[axis], start_[axis] + (count_[axis] - 1) * every_[axis] + 1};
  if (request.block)
    layer_blocks_.assign(1, *request.block);
  else
    layout.index(variable).find(box_, layer_blocks_);

  layers_.clear();
  // A block may fall between the selected elements.
  std::erase_if(layer_blocks_, [&](std::size_t number) {
    const Box& block = variable.blocks[number].box;
    for (std::size_t axis = 0; axis < dimensions; ++axis) {
      const auto before = [&](std::uint64_t edge) {
        return selected_before(edge, start_[axis], count_[axis], every_[axis]);
      };
      const Interval layer{before(block.start[axis]),
                           before(block.start[axis] + block.count[axis])};
      if (layer.begin == layer.end) {
        layers_.resize(layers_.size() - axis);
        return true;
      }
      layers_.push_back(layer);
    }
    return false;
  });
}

void Planner::add_piece(Plan& plan, const Variable& variable, const Block& block,
                        const BlockPlace& place, Bounds tile, const MemoryLayout& memory) const {
  Piece piece{.writer_rank = block.writer_rank,
              .chunk = place.chunk,
              .block_end = place.offset + place.bytes,
              .from = place.offset,
              .to = static_cast<std::int64_t>(memory.offset),
              .bytes = variable.type.size,
              .first_axis = plan.axes.size()};
  plan.axes.resize(piece.first_axis + tile.size());
  std::uint64_t block_stride = variable.type.size;
  std::uint64_t dense_stride = variable.type.size;
  for (std::size_t axis = tile.size(); axis-- > 0;) {
    const auto to_stride =
        memory.strides.empty() ? static_cast<std::int64_t>(dense_stride) : memory.strides[axis];
    const std::uint64_t count = tile[axis].end - tile[axis].begin;
    piece.from +=
        (start_[axis] + tile[axis].begin * every_[axis] - block.box.start[axis]) * block_stride;
    piece.to += static_cast<std::int64_t>(tile[axis].begin) * to_stride;
    piece.bytes *= count;
    plan.axes[piece.first_axis + axis] = {
        count, static_cast<std::int64_t>(block_stride * every_[axis]), to_stride};
    block_stride *= block.box.count[axis];
    dense_stride *= count_[axis];
  }
  piece.run = simplify(plan.axes, piece.first_axis, variable.type.size);
  piece.axis_count = plan.axes.size() - piece.first_axis;
  plan.pieces.push_back(piece);
}

void Planner::fail_on_gap(const Variable& variable, Bounds tile) const {
  Dims element;
  for (std::size_t axis = 0; axis < tile.size(); ++axis)
    element.push_back(start_[axis] + tile[axis].begin * every_[axis]);
  fail(ErrorCode::not_covered,
       "'{}': no block holds the element {} of the box with start {} and count {}; choose a box "
       "that the {} blocks cover, or allow gaps",
       variable.name, to_text(element), to_text(start_), to_text(count_), variable.blocks.size());
}

const Plan& PlanCache::plan(StepLayout& layout, const GetRequest& request,
                            std::uint64_t buffer_size) {
  key_.assign({static_cast<std::uint64_t>(request.type.element), request.type.size,
               request.type.long_double_digits, request.block.has_value(),
               request.block.value_or(0), request.allow_gaps, buffer_size, request.memory.offset,
               request.start.size(), request.count.size(), request.every.size()});
  for (const DimsView dims : {request.start, request.count, request.every})
    for (const std::uint64_t each : dims) key_.push_back(each);
  for (const std::int64_t each : request.memory.strides) key_.push_back(each);

  if (used_ == entries_.size()) entries_.emplace_back();
  Entry& entry = entries_[used_];
  if (used_ >= valid_ || entry.key != key_ || entry.name != request.name) {
    entry.key.clear();  // in case planning throws
    planner_.plan(layout, request, buffer_size, entry.plan);
    entry.name = request.name;
    entry.key = key_;
  }
  valid_ = std::max(valid_, ++used_);
  return entry.plan;
}

void PlanCache::begin_step(bool same_layout) {
  if (entries_.size() > 4 * used_ + 1024) entries_.resize(used_);
  valid_ = same_layout ? std::min(valid_, entries_.size()) : 0;
  used_ = 0;
}

}  // namespace sluice::stream
