// Turns the writer's messages into steps. What a step shares with earlier ones is decoded once.
#pragma once

#include "stream/reader/step.hpp"

namespace sluice::stream {

class StepDecoder {
 public:
  using OpenStored = std::function<RemoteRegionPtr(std::uint64_t step, const wire::Stored&,
                                                   const wire::StoredChunk&)>;

  StepDecoder(RecordCache records, std::size_t writer_ranks, OpenStored open_stored = {})
      : records_(std::move(records)),
        writer_ranks_(writer_ranks),
        open_stored_(std::move(open_stored)) {}

  // Takes one step's messages, or those of the end, off the front of a batch.
  void decode(ByteView& batch, Step& step);

 private:
  void forget(RecordId id);
  void decode(const wire::Announce& announce, Step& step);
  const std::shared_ptr<const StepPlacement>& placement(RecordId id);
  std::shared_ptr<const StepPlacement> stored_placement(const wire::Announce& announce);

  RecordCache records_;
  std::size_t writer_ranks_;
  OpenStored open_stored_;
  std::shared_ptr<StepLayout> layout_;
  std::unordered_map<RecordId, RemoteRegionPtr> regions_;
  std::unordered_map<RecordId, std::shared_ptr<const StepPlacement>> placements_;
};

}  // namespace sluice::stream
