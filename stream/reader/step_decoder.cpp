#include "stream/reader/step_decoder.hpp"

#include <numeric>

#include "control/protocol/batch.hpp"
#include "stream/model/codec.hpp"

namespace sluice::stream {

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
  step.placement_ = placement(announce.placement());
  step.attributes_ = records_.attributes(announce.attributes());
  step.take_values(announce, writer_ranks_);
  step.number_ = announce.step();
  step.counts_ = from_wire(*announce.counts());
}

const std::shared_ptr<const StepPlacement>& StepDecoder::placement(RecordId id) {
  if (const auto known = placements_.find(id); known != placements_.end()) return known->second;
  const Record& record = *records_.group(id, wire::RecordKind::placement, wire::RecordKind::region);
  wire::require(record.body.size() == sizeof(std::uint64_t) * record.parts.size(),
                "a placement without its offsets");
  StepPlacement placement{{}, std::vector<std::size_t>(writer_ranks_ + 1)};
  ByteView offsets = record.body;
  std::size_t last_rank = 0;
  for (const RecordPtr& part : record.parts) {
    RemoteRegionPtr& region = regions_[part->id];
    if (!region) region = std::make_shared<RemoteRegion>(part);
    const auto offset = load<std::uint64_t>(offsets);
    offsets = offsets.subspan(sizeof offset);
    const std::size_t rank = region->description().rank();
    wire::require(
        rank >= last_rank && rank < writer_ranks_ && offset <= region->description().size(),
        "a misplaced chunk");
    last_rank = rank;
    placement.chunks.push_back({region, offset});
    ++placement.first_chunk[rank + 1];
  }
  std::partial_sum(placement.first_chunk.begin(), placement.first_chunk.end(),
                   placement.first_chunk.begin());
  return placements_[id] = std::make_shared<StepPlacement>(std::move(placement));
}

}  // namespace sluice::stream
