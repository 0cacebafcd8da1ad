#pragma once

// What rank 0 writes of a recording: each step's description, and then its entry in the index. The
// data is written before either, so a step is complete once its entry is.
#include <optional>

#include "stream/recording/pages.hpp"
#include "stream/recording/set_writer.hpp"

namespace sluice::stream {

// All of a step but its arrays' bytes. It owns only the records.
struct StepToStore {
  std::uint64_t number;
  std::uint64_t bytes;
  RecordPtr layout;
  RecordPtr attributes;
  std::span<const wire::ValueRun> value_runs;
  ByteView values;
  std::span<const wire::StoredChunk> chunks;
};

class IndexWriter {
 public:
  IndexWriter(std::filesystem::path folder, std::uint64_t id, std::size_t writer_ranks);

  // Segments follow each other. The entry is for `append`.
  IndexEntry describe(std::uint32_t segment, const StepToStore& step);
  // All of them, or none.
  void append(std::span<IndexEntry> entries);
  // Replaces the index by one that lists only the steps that are left.
  void drop_withdrawn();
  // Says that no step is missing, and waits for the disk. The attributes may be null.
  void finish(std::uint32_t segment, const RecordPtr& attributes);

  [[nodiscard]] std::uint64_t index_bytes() const { return index_.size(); }
  // All that it has written of descriptions.
  [[nodiscard]] std::uint64_t description_bytes() const { return description_bytes_; }
  // Lets go of the segment's file.
  void end_segment();

 private:
  void enter(std::uint32_t segment);
  wire::Extent write(const RecordPtr& set, SetWriter& writer);
  wire::Extent write(ByteView bytes);

  std::filesystem::path folder_;
  std::uint64_t id_;
  File index_;
  std::optional<PageWriter> descriptions_;
  std::uint64_t description_bytes_ = 0;
  SetWriter layout_;
  SetWriter attributes_;
  wire::Builder builder_;
};

}  // namespace sluice::stream
