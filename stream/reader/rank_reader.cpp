#include "stream/reader/rank_reader.hpp"

namespace sluice::stream {

void RankReader::begin_step() {
  plans_.begin_step(std::exchange(planned_layout_, step_.layout_version()) ==
                    step_.layout_version());
}

void RankReader::end_step() { view_copies_.resize(std::exchange(views_copied_, 0)); }

void RankReader::get(const GetRequest& request, std::span<std::byte> out) {
  gets_.push_back({&plans_.plan(step_.layout(), request, out.size()), out.data()});
}

void RankReader::wait() {
  TransferEngine& engine = session_.engine();
  for (const auto [plan, out] : gets_)
    for (const Piece& piece : plan->pieces) {
      const auto& [region, offset] = step_.chunk(piece.writer_rank, piece.chunk, piece.block_end);
      region->attach(session_.router()).count(piece.bytes);
      engine.add(region, {offset + piece.from, out + piece.to, piece.run, plan->axes_of(piece)});
    }
  gets_.clear();
  session_.wait(engine.submit());
  plans_.plans_carried_out();
}

ByteView RankReader::view(int writer_rank, const BlockPlace& place) {
  if (place.bytes == 0) return {};
  TransferEngine& engine = session_.engine();
  const auto& [region, offset] = step_.chunk(writer_rank, place.chunk, place.offset + place.bytes);
  region->attach(session_.router()).count(place.bytes);
  engine.add_mapping(region);
  session_.wait(engine.submit());
  if (const std::byte* memory = region->memory())
    return {memory + offset + place.offset, place.bytes};

  std::byte* copy = room_for_view(place.bytes);
  engine.add(region, {offset + place.offset, copy, place.bytes, {}});
  session_.wait(engine.submit());
  return {copy, place.bytes};
}

std::byte* RankReader::room_for_view(std::uint64_t bytes) {
  if (views_copied_ == view_copies_.size()) view_copies_.emplace_back();
  ViewCopy& copy = view_copies_[views_copied_];
  if (copy.size < bytes || copy.size / 2 > bytes + block_alignment) {
    copy = {};
    const std::uint64_t size = round_up(bytes, block_alignment);
    copy = {std::make_unique_for_overwrite<Line[]>(size / block_alignment), size};
  }
  ++views_copied_;
  return reinterpret_cast<std::byte*>(copy.lines.get());
}

}  // namespace sluice::stream
