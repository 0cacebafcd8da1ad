// One step as a reader holds it: what is in it, and where the bytes lie.
#pragma once

#include "stream/model/record_cache.hpp"
#include "stream/model/step_layout.hpp"
#include "stream/transport/remote_region.hpp"

namespace sluice::stream {

struct Chunk {
  RemoteRegionPtr region;
  std::uint64_t offset;
};

struct StepPlacement {
  mutable std::vector<Chunk> chunks;
  std::vector<std::size_t> first_chunk;  // of each rank, and then the end
  // Of a step on disk, whose chunks get their regions on first need.
  std::function<RemoteRegionPtr(std::size_t chunk)> open_stored{};
};

class Step {
 public:
  [[nodiscard]] std::uint64_t number() const { return number_; }
  [[nodiscard]] const StepCounts& counts() const { return counts_; }
  // The end of the stream is a step with only counts and attributes.
  [[nodiscard]] bool is_end() const { return layout_ == nullptr; }
  [[nodiscard]] StepLayout& layout() const { return *layout_; }
  [[nodiscard]] bool is_on_disk() const { return placement_->open_stored != nullptr; }
  // The root of a set, or null.
  [[nodiscard]] const RecordPtr& attributes() const { return attributes_; }
  // Of the messages that brought it.
  [[nodiscard]] std::uint64_t message_bytes() const { return message_bytes_; }

  // Throws unless the chunk exists and has this many bytes.
  [[nodiscard]] const Chunk& chunk(int rank, std::size_t index, std::uint64_t bytes) const;
  // With no block, the last of the lowest rank that has one.
  [[nodiscard]] ByteView value(std::string_view name, Type type,
                               std::optional<std::size_t> block) const;

  // As the writer sent them, for a recording.
  [[nodiscard]] std::vector<wire::ValueRun> value_runs() const;
  [[nodiscard]] ByteView values() const { return values_; }

  // Lets go of the writer's regions, and of all but the numbers above.
  void clear();

 private:
  friend class StepDecoder;

  // The ranks up to `end_rank` have these values.
  struct ValueRun {
    std::uint64_t end_rank;
    ByteView bytes;
  };

  void take_values(const wire::Announce& announce, std::size_t writer_ranks);

  std::uint64_t number_ = 0;
  StepCounts counts_;
  std::uint64_t message_bytes_ = 0;
  std::shared_ptr<StepLayout> layout_;
  std::shared_ptr<const StepPlacement> placement_;
  RecordPtr attributes_;
  Bytes values_;
  std::vector<ValueRun> value_runs_;
};

}  // namespace sluice::stream
