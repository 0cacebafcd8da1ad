#include "stream/gpu/copier.hpp"

namespace sluice::stream::gpu {
namespace {

// Below this, a transfer's cost is mostly that of the call.
constexpr std::uint64_t small_transfer = 64 * KiB;
// A device pays for each row, so rows shorter than this are better joined by the processor.
constexpr std::uint64_t short_row = 256;

// The inner loops that one transfer can take, and the outer ones that are left.
struct Transfers {
  Transfers(const Tile& tile, Direction direction) : outer(tile.axes) {
    const std::uint64_t run = tile.run;
    dma = {direction, nullptr, nullptr, run, 1, 1, {run, run}, {run, run}};
    const auto is_row_pitch = [run](std::int64_t stride) {
      return std::cmp_greater_equal(stride, run) && stride <= Dma::longest_pitch;
    };
    if (outer.empty() || !is_row_pitch(outer.back().from) || !is_row_pitch(outer.back().to)) return;
    const Axis row = take_loop();
    dma.rows = row.count;
    dma.from_pitches = {std::uint64_t(row.from), row.from * row.count};
    dma.to_pitches = {std::uint64_t(row.to), row.to * row.count};

    const auto is_slice_pitch = [](std::int64_t stride, Dma::Pitches least) {
      return std::cmp_greater_equal(stride, least.slice) && stride % least.row == 0;
    };
    if (outer.empty() || !is_slice_pitch(outer.back().from, dma.from_pitches) ||
        !is_slice_pitch(outer.back().to, dma.to_pitches))
      return;
    const Axis slice = take_loop();
    dma.slices = slice.count;
    dma.from_pitches.slice = slice.from;
    dma.to_pitches.slice = slice.to;
  }

  Axis take_loop() { return std::exchange(outer, outer.first(outer.size() - 1)).back(); }

  Dma dma{};
  Axes outer;
};

void queue_nested(Queue& queue, Dma dma, Axes outer) {
  if (outer.empty()) return queue.copy(dma);
  const Axis loop = outer.front();
  const std::byte* const from = dma.from;
  std::byte* const to = dma.to;
  for (std::int64_t i = 0; std::cmp_less(i, loop.count); ++i) {
    dma.from = from + i * loop.from;
    dma.to = to + i * loop.to;
    queue_nested(queue, dma, outer.subspan(1));
  }
}

void copy_on_host(std::byte* to, const std::byte* from, const Tile& tile) {
  copy_strided(to + tile.to, from + tile.from, tile.run, tile.axes);
}

}  // namespace

Copier::Copier(const Place& place, Direction direction, Chunks& chunks)
    : queue_(place.driver->open(place)),
      direction_(direction),
      gpu_side_(direction == Direction::to_host ? &Axis::from : &Axis::to),
      chunks_(chunks) {}

void Copier::copy(std::byte* to, const std::byte* from, Tile tile, bool host_is_pinned) {
  tile.order_by(gpu_side_);
  if (goes_directly(tile, host_is_pinned)) return transfer(to, from, tile);
  for_each_part(tile, PinnedChunk::size,
                [&](const Tile& part) { copy_through_chunk(to, from, part); });
}

void Copier::finish() {
  for (std::size_t i = 0; i < uses_.size(); ++i) vacate((turn_ + i) % uses_.size());
  queue_->finish();
}

bool Copier::goes_directly(const Tile& tile, bool host_is_pinned) const {
  if (!host_is_pinned && tile.bytes() > small_transfer) return false;
  const bool could_join_rows =
      !tile.axes.empty() && std::cmp_equal(tile.axes.back().*gpu_side_, tile.run);
  if (could_join_rows && tile.run < short_row) return false;
  const auto [dma, outer] = Transfers(tile, direction_);
  return outer.empty() || dma.width * dma.rows * dma.slices >= small_transfer;
}

void Copier::transfer(std::byte* to, const std::byte* from, const Tile& tile) {
  auto [dma, outer] = Transfers(tile, direction_);
  dma.from = from + tile.from;
  dma.to = to + tile.to;
  queue_nested(*queue_, dma, outer);
}

void Copier::copy_through_chunk(std::byte* to, const std::byte* from, const Tile& part) {
  const std::size_t index = turn_++ % chunks_.size();
  vacate(index);
  if (!chunks_[index]) chunks_[index] = std::make_unique<PinnedChunk>(*queue_);
  std::byte* chunk = chunks_[index]->bytes().data();
  Legs legs(part, gpu_side_);
  if (direction_ == Direction::to_host) {
    transfer(chunk, from, legs.in);
    uses_[index] = {queue_->mark(), to, std::move(legs.out)};
  } else {
    copy_on_host(chunk, from, legs.in);
    transfer(to, chunk, legs.out);
    uses_[index] = {queue_->mark()};
  }
}

void Copier::vacate(std::size_t chunk) {
  const Use use = std::exchange(uses_[chunk], {});
  queue_->wait_for(use.mark);
  if (use.unpacking) copy_on_host(use.to, chunks_[chunk]->bytes().data(), *use.unpacking);
}

}  // namespace sluice::stream::gpu
