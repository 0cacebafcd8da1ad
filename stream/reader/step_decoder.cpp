#include "stream/reader/step_decoder.hpp"

#include <numeric>

#include "control/protocol/batch.hpp"
#include "stream/model/codec.hpp"

namespace sluice::stream {

namespace {

// Takes the chunks in the order of their ranks.
class PlacementBuilder {
 public:
  explicit PlacementBuilder(std::size_t ranks)
      : placement_{{}, std::vector<std::size_t>(ranks + 1)} {}

  void add(std::uint64_t rank, Chunk chunk) {
    wire::require(
        rank >= std::exchange(last_rank_, rank) && rank < placement_.first_chunk.size() - 1,
        "a misplaced chunk");
    placement_.chunks.push_back(std::move(chunk));
    ++placement_.first_chunk[rank + 1];
  }

  std::shared_ptr<StepPlacement> finish() {
    std::vector<std::size_t>& first = placement_.first_chunk;
    std::partial_sum(first.begin(), first.end(), first.begin());
    return std::make_shared<StepPlacement>(std::move(placement_));
  }

 private:
  StepPlacement placement_;
  std::uint64_t last_rank_ = 0;
};

}  // namespace

void StepDecoder::decode(ByteView& batch, Step& step) {
  step.clear();
  const std::size_t size = batch.size();
  const wire::Message* message = &control::take_message(batch);
  for (; message->body_as_Records() != nullptr; message = &control::take_message(batch))
    records_.apply(*message->body_as_Records(), [this](RecordId id) { forget(id); });
  step.message_bytes_ = size - batch.size();
  if (const auto* announce = message->body_as_Announce()) return decode(*announce, step);
  const wire::End* end = message->body_as_End();
  wire::require(end != nullptr, "an unexpected message");
  if (end->attributes() != 0) step.attributes_ = records_.attributes(end->attributes());
  step.counts_ = from_wire(*end->counts());
}

void StepDecoder::forget(RecordId id) {
  placements_.erase(id);
  regions_.erase(id);
}

void StepDecoder::decode(const wire::Announce& announce, Step& step) {
  if (!layout_ || layout_->set()->id != announce.layout())
    layout_ = std::make_shared<StepLayout>(records_.layout(announce.layout()));
  step.layout_ = layout_;
  step.placement_ =
      announce.stored() != nullptr ? stored_placement(announce) : placement(announce.placement());
  step.attributes_ = records_.attributes(announce.attributes());
  step.take_values(announce, writer_ranks_);
  step.number_ = announce.step();
  step.counts_ = from_wire(*announce.counts());
}

const std::shared_ptr<const StepPlacement>& StepDecoder::placement(RecordId id) {
  if (const auto known = placements_.find(id); known != placements_.end()) return known->second;
  const Record& record = *records_.group(id, wire::RecordKind::placement, wire::RecordKind::region);
  const std::size_t list_size = sizeof(std::uint64_t) * record.parts.size();
  const bool has_ranks = record.body.size() == 2 * list_size;
  wire::require(has_ranks || record.body.size() == list_size, "a placement without its offsets");
  PlacementBuilder placement(writer_ranks_);
  ByteView offsets = record.body;
  for (const RecordPtr& part : record.parts) {
    RemoteRegionPtr& region = regions_[part->id];
    if (!region) region = std::make_shared<RemoteRegion>(part);
    const auto offset = load<std::uint64_t>(offsets);
    wire::require(
        offset <= region->description().size() && region->description().rank() < writer_ranks_,
        "a misplaced chunk");
    placement.add(
        has_ranks ? load<std::uint64_t>(offsets.subspan(list_size)) : region->description().rank(),
        {region, offset});
    offsets = offsets.subspan(sizeof offset);
  }
  return placements_[id] = placement.finish();
}

std::shared_ptr<const StepPlacement> StepDecoder::stored_placement(const wire::Announce& announce) {
  wire::require(open_stored_ != nullptr, "a step on disk");
  const ByteView told = wire::bytes(announce.stored());
  Bytes bytes(told.begin(), told.end());
  PlacementBuilder builder(writer_ranks_);
  for (const wire::StoredChunk& chunk : wire::items(wire::verified<wire::Stored>(bytes).chunks()))
    builder.add(chunk.rank(), {nullptr, 0});
  std::shared_ptr<StepPlacement> placement = builder.finish();
  placement->open_stored = [this, step = announce.step(),
                            bytes = std::move(bytes)](std::size_t chunk) {
    const auto& stored = wire::trusted<wire::Stored>(bytes);
    return open_stored_(step, stored, wire::items(stored.chunks())[chunk]);
  };
  return placement;
}

}  // namespace sluice::stream
