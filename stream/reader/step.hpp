// Where the bytes of the step in hand lie: its chunks in the writer's regions, and its values.
#pragma once

#include "stream/model/record_cache.hpp"
#include "stream/transport/router.hpp"

namespace sluice::stream {

class StepPlacement {
 public:
  struct Chunk {
    std::shared_ptr<RemoteRegion> region;
    std::uint64_t offset;
  };

  // The announcement outlives the step.
  void select(const RecordCache& mirror, const wire::Announce& announce, std::size_t writer_ranks);
  void forget(RecordId id);

  // Throws unless the chunk exists and has this many bytes.
  [[nodiscard]] const Chunk& chunk(int rank, std::size_t index, std::uint64_t bytes) const;
  [[nodiscard]] ByteView value(const StepLayout& layout, const Variable& variable,
                               std::size_t block) const;

 private:
  struct Placement {
    std::vector<Chunk> chunks;
    std::vector<std::size_t> first_chunk;  // of each rank, and then the end
  };
  struct Values {
    std::uint64_t end_rank;
    ByteView bytes;
  };

  Placement decode(const Record& placement, std::size_t writer_ranks);

  std::unordered_map<RecordId, std::shared_ptr<RemoteRegion>> regions_;
  std::unordered_map<RecordId, Placement> placements_;
  const Placement* placement_ = nullptr;
  std::vector<Values> values_;
};

}  // namespace sluice::stream
