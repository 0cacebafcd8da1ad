#include "stream/reader/step.hpp"

#include <algorithm>
#include <numeric>

namespace sluice::stream {
namespace {

ByteView part_of(ByteView bytes, std::uint64_t offset, std::uint64_t size) {
  wire::require(offset <= bytes.size() && size <= bytes.size() - offset, "a value out of range");
  return bytes.subspan(offset, size);
}

}  // namespace

void StepPlacement::select(const RecordCache& mirror, const wire::Announce& announce,
                           std::size_t writer_ranks) {
  auto placement = placements_.find(announce.placement());
  if (placement == placements_.end()) {
    const Record& record =
        mirror.group(announce.placement(), wire::RecordKind::placement, wire::RecordKind::region);
    placement = placements_.emplace(record.id, decode(record, writer_ranks)).first;
  }
  placement_ = &placement->second;

  values_.clear();
  std::uint64_t ranks = 0;
  std::uint64_t offset = 0;
  for (const wire::ValueRun& run : wire::items(announce.value_runs())) {
    wire::require(run.ranks() <= writer_ranks - ranks, "values of more ranks than there are");
    values_.push_back(
        {ranks += run.ranks(), part_of(wire::bytes(announce.values()), offset, run.size())});
    offset += run.size();
  }
  wire::require(ranks == writer_ranks, "values of too few ranks");
}

void StepPlacement::forget(RecordId id) {
  placement_ = nullptr;
  placements_.erase(id);
  if (const auto region = regions_.extract(id)) {
    Router::forget(*region.mapped());
    region.mapped()->mapped_by = nullptr;
  }
}

const StepPlacement::Chunk& StepPlacement::chunk(int rank, std::size_t index,
                                                 std::uint64_t bytes) const {
  index += placement_->first_chunk[rank];
  wire::require(index < placement_->first_chunk[rank + 1], "a block in a chunk that is not there");
  const Chunk& found = placement_->chunks[index];
  wire::require(bytes <= found.region->description->size() - found.offset,
                "a block that reaches outside its region");
  return found;
}

ByteView StepPlacement::value(const StepLayout& layout, const Variable& variable,
                              std::size_t block) const {
  const BlockPlace& place = layout.place(variable, block);
  const int rank = variable.blocks[block].writer_rank;
  const ByteView all =
      std::ranges::upper_bound(values_, static_cast<std::uint64_t>(rank), {}, &Values::end_rank)
          ->bytes;
  const ByteView value = part_of(all, place.offset, place.bytes);
  if (variable.type != string_type) return value;
  const auto text = control::load<wire::Text>(value);
  const std::uint64_t texts_at = layout.texts_at(rank);
  return part_of(part_of(all, texts_at, all.size() - texts_at), text.offset(), text.size());
}

StepPlacement::Placement StepPlacement::decode(const Record& record, std::size_t writer_ranks) {
  wire::require(record.body.size() == sizeof(std::uint64_t) * record.parts.size(),
                "a placement without its offsets");
  Placement placement{{}, std::vector<std::size_t>(writer_ranks + 1)};
  ByteView offsets = record.body;
  std::size_t last_rank = 0;
  for (const control::RecordPtr& part : record.parts) {
    std::shared_ptr<RemoteRegion>& region = regions_[part->id];
    if (!region)
      region = std::make_shared<RemoteRegion>(
          RemoteRegion{part, &wire::verified<wire::Region>(part->body)});
    const auto offset = control::load<std::uint64_t>(offsets);
    offsets = offsets.subspan(sizeof offset);
    const std::size_t rank = region->description->rank();
    wire::require(rank >= last_rank && rank < writer_ranks && offset <= region->description->size(),
                  "a misplaced chunk");
    last_rank = rank;
    placement.chunks.push_back({region, offset});
    ++placement.first_chunk[rank + 1];
  }
  std::partial_sum(placement.first_chunk.begin(), placement.first_chunk.end(),
                   placement.first_chunk.begin());
  return placement;
}

}  // namespace sluice::stream
