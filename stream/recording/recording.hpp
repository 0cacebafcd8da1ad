#pragma once

// Reads a recording's steps back into records, as a writer's rank 0 would have them. What a step
// shares with the one read before it keeps its record.
#include "stream/recording/index.hpp"
#include "stream/recording/pages.hpp"
#include "stream/recording/set_loader.hpp"

namespace sluice::stream {

// It points into its recording, and is valid until the next is loaded.
struct LoadedStep {
  std::uint64_t number;
  std::uint64_t bytes;
  RecordPtr layout;
  RecordPtr attributes;
  std::span<const wire::ValueRun> value_runs;
  ByteView values;
  ByteView stored;  // a wire::Stored
};

class Recording {
 public:
  Recording(const std::filesystem::path& folder, control::Catalog& catalog);

  [[nodiscard]] const RecordingIndex& index() const { return index_; }
  // Of the index's items. The error names the step, and later calls can still succeed.
  LoadedStep load(std::size_t position);
  // Throws if the recording has no end.
  RecordPtr final_attributes();

 private:
  void enter(std::uint32_t segment);
  Bytes read(const wire::Extent& extent);
  const RecordPtr& load(const wire::Extent& extent, SetLoader& loader);

  std::filesystem::path folder_;
  RecordingIndex index_;
  std::optional<File> descriptions_;
  std::uint32_t segment_ = 0;
  PageWindow window_;
  SetLoader layout_;
  SetLoader attributes_;
  Bytes step_;
  wire::Builder stored_;
};

// A wire::Stored, valid until the builder is used again.
ByteView encode_stored(wire::Builder& builder, const std::filesystem::path& folder,
                       std::uint64_t id, std::uint32_t segment,
                       std::span<const wire::StoredChunk> chunks);

// Throws the exception in flight on. If it is about a file, it then names the step.
[[noreturn]] void fail_in_step(std::uint64_t step);

}  // namespace sluice::stream
