// Turns the writer's messages into steps. What a step shares with earlier ones is decoded once.
#pragma once

#include "stream/reader/step.hpp"

namespace sluice::stream {

class StepDecoder {
 public:
  StepDecoder(RecordCache records, std::size_t writer_ranks)
      : records_(std::move(records)), writer_ranks_(writer_ranks) {}

  // Takes in a batch. If that ends the stream, it gives false, and the step gets only the last
  // counts and attributes.
  bool decode(ByteView batch, Step& step);

 private:
  void forget(RecordId id);
  void decode(const wire::Announce& announce, Step& step);
  void select_layout(RecordId id);
  const std::shared_ptr<const StepPlacement>& placement(RecordId id);

  RecordCache records_;
  std::size_t writer_ranks_;
  RecordId layout_id_ = 0;
  std::uint64_t layout_version_ = 0;
  std::shared_ptr<StepLayout> layout_;
  std::unordered_map<RecordId, RemoteRegionPtr> regions_;
  std::unordered_map<RecordId, std::shared_ptr<const StepPlacement>> placements_;
};

}  // namespace sluice::stream
