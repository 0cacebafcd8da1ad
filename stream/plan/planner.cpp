#include "stream/plan/planner.hpp"

#include <algorithm>
#include <array>

#include "stream/model/checks.hpp"

namespace sluice::stream {
namespace {

Loops add_loops(Plan& plan, Axes axes) {
  const std::size_t first = plan.axes.size();
  plan.axes.insert(plan.axes.end(), axes.begin(), axes.end());
  const std::uint64_t run = simplify(plan.axes, first, plan.element_size);
  return {run, static_cast<std::uint32_t>(first),
          static_cast<std::uint32_t>(plan.axes.size() - first)};
}

}  // namespace

void Planner::plan(VariableLayout& variable, const GetRequest& request, std::uint64_t buffer_size,
                   Plan& plan) {
  block_.reset();
  if (request.block)
    block_ = variable.block(*request.block);
  else if (variable.signature().kind == Kind::local_array)
    fail(ErrorCode::type_mismatch, "'{}' is a local array, which has no shape: name a block",
         variable.name());
  select(variable, request);
  require_buffer(variable.name(), count_, request.type, request.memory, buffer_size);

  plan.pieces.clear();
  plan.dense_pieces.clear();
  plan.axes.clear();
  plan.element_size = request.type.size;
  if (std::ranges::count(count_, 0) > 0) return;
  find_layers(variable);
  for (std::size_t axis = 0; axis < count_.size(); ++axis) box_[axis] = {0, count_[axis]};
  tiler_.tile(box_, layers_, sources_.size(), [&](Bounds tile, std::optional<std::size_t> layer) {
    if (layer)
      add_piece(plan, sources_[*layer], tile, request.memory);
    else if (!request.allow_gaps)
      fail_on_gap(variable, tile);
  });
}

void Planner::select(const VariableLayout& variable, const GetRequest& request) {
  const DimsView shape = variable.signature().shape;
  const std::size_t dimensions = block_ ? block_->dimensions() : shape.size();
  const bool whole = block_ && request.start.empty() && request.count.empty();
  if ((!whole && (request.start.size() != dimensions || request.count.size() != dimensions)) ||
      (!request.every.empty() && request.every.size() != dimensions))
    fail(ErrorCode::invalid_argument,
         "'{}' has {} dimensions, but the selection's start has {} and its count {}{}",
         variable.name(), dimensions, request.start.size(), request.count.size(),
         request.every.empty() ? "" : fmt::format(", and `every` {}", request.every.size()));
  if (std::ranges::count(request.every, 0) > 0)
    fail(ErrorCode::invalid_argument, "'{}': `every` must be at least 1", variable.name());

  start_.resize(dimensions);
  count_.resize(dimensions);
  every_.resize(dimensions);
  for (std::size_t axis = 0; axis < dimensions; ++axis) {
    const std::uint64_t extent = block_ ? block_->count(axis) : shape[axis];
    const std::uint64_t every = request.every.empty() ? 1 : request.every[axis];
    const std::uint64_t start = whole ? 0 : request.start[axis];
    count_[axis] = whole ? selected_before(extent, 0, extent, every) : request.count[axis];
    if (!fits(start, count_[axis], extent, every))
      fail(ErrorCode::out_of_bounds,
           "'{}': the box with start {} and count {}{} reaches outside {} {}", variable.name(),
           to_text(request.start), to_text(request.count),
           request.every.empty() ? "" : ", every " + to_text(request.every) + ",",
           block_ ? "the block's count" : "the shape",
           block_ ? to_text(block_->to_block().box.count) : to_text(shape));
    start_[axis] = start + (block_ ? block_->start(axis) : 0);
    every_[axis] = every;
  }
}

void Planner::find_layers(VariableLayout& variable) {
  const std::size_t dimensions = count_.size();
  box_.resize(dimensions);
  for (std::size_t axis = 0; axis < dimensions; ++axis)
    box_[axis] = {start_[axis], start_[axis] + (count_[axis] - 1) * every_[axis] + 1};
  sources_.clear();
  if (block_) {
    sources_.push_back(*block_);
  } else {
    variable.find_slabs(box_, slabs_);
    for (const std::size_t slab : slabs_) sources_.push_back(variable.slab(slab));
  }

  layers_.clear();
  // A slab may fall between the selected elements.
  std::erase_if(sources_, [&](const PlacedBox& source) {
    for (std::size_t axis = 0; axis < dimensions; ++axis) {
      const auto before = [&](std::uint64_t edge) {
        return selected_before(edge, start_[axis], count_[axis], every_[axis]);
      };
      const Interval layer{before(source.start(axis)),
                           before(source.start(axis) + source.count(axis))};
      if (layer.begin == layer.end) {
        layers_.resize(layers_.size() - axis);
        return true;
      }
      layers_.push_back(layer);
    }
    return false;
  });
}

void Planner::add_piece(Plan& plan, const PlacedBox& source, Bounds tile,
                        const MemoryLayout& memory) const {
  const BlockPlace& place = source.place();
  Piece piece{.writer_rank = place.writer_rank,
              .chunk = place.chunk,
              .block_end = place.offset + place.bytes,
              .from = place.offset,
              .to = static_cast<std::int64_t>(memory.offset),
              .bytes = plan.element_size};
  std::array<Axis, limits::dimensions> direct;
  std::array<Axis, limits::dimensions> dense;
  std::uint64_t source_stride = plan.element_size;
  std::uint64_t dense_stride = plan.element_size;
  std::uint64_t dense_from = 0;
  for (std::size_t axis = tile.size(); axis-- > 0;) {
    const auto to_stride =
        memory.strides.empty() ? static_cast<std::int64_t>(dense_stride) : memory.strides[axis];
    const auto [begin, end] = tile[axis];
    piece.from += (start_[axis] + begin * every_[axis] - source.start(axis)) * source_stride;
    dense_from += begin * dense_stride;
    piece.to += static_cast<std::int64_t>(begin) * to_stride;
    piece.bytes *= end - begin;
    direct[axis] = {end - begin, static_cast<std::int64_t>(source_stride * every_[axis]),
                    to_stride};
    dense[axis] = {end - begin, static_cast<std::int64_t>(dense_stride), to_stride};
    source_stride *= source.count(axis);
    dense_stride *= count_[axis];
  }
  piece.loops = add_loops(plan, std::span(direct).first(tile.size()));
  plan.dense_pieces.push_back({dense_from, add_loops(plan, std::span(dense).first(tile.size()))});
  plan.pieces.push_back(piece);
}

void Planner::fail_on_gap(const VariableLayout& variable, Bounds tile) const {
  Dims element;
  for (std::size_t axis = 0; axis < tile.size(); ++axis)
    element.push_back(start_[axis] + tile[axis].begin * every_[axis]);
  fail(ErrorCode::not_covered,
       "'{}': no block holds the element {} of the box with start {} and count {}; choose a box "
       "that the {} blocks cover, or allow gaps",
       variable.name(), to_text(element), to_text(start_), to_text(count_), variable.block_count());
}

PlanCache::Planned PlanCache::plan(const StepLayout& layout, const GetRequest& request,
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
  const bool is_repeat = entry.key == key_ && entry.name == request.name;
  if (!is_repeat || entry.layout != layout.serial()) {
    VariableLayout& variable = layout.variable(request.name, request.type, /*is_value=*/false);
    if (!is_repeat || entry.version != variable.serial()) {
      entry.key.clear();  // in case planning throws
      planner_.plan(variable, request, buffer_size, entry.plan);
      entry.name = request.name;
      entry.key = key_;
      entry.version = variable.serial();
    }
    entry.layout = layout.serial();
    entry.variable = &variable;
  }
  // Copies push the entries out of the cache, and with many small gets that is most of the cost.
  if (++used_ + 1 < entries_.size()) {
    prefetch(std::as_bytes(std::span(entries_[used_].key)));
    prefetch({reinterpret_cast<const std::byte*>(&entries_[used_ + 1]), sizeof(Entry)});
  }
  return {entry.plan, *entry.variable};
}

void PlanCache::begin_step() {
  if (entries_.size() > 4 * used_ + 1024) entries_.resize(used_);
  used_ = 0;
}

}  // namespace sluice::stream
