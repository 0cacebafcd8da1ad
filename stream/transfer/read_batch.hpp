// Cuts strided copies into the reads that a plane likes. Long runs go straight to their
// destination. Short ones are gathered in scratch memory, with the small gaps between them, and
// are put in place when the read completes.
#pragma once

#include <sluice/plugin.h>

#include <memory>

#include "stream/copy/strided.hpp"

namespace sluice::stream {

// A strided copy out of a region.
struct StridedCopy {
  std::uint64_t from;
  std::byte* to;
  std::uint64_t run;
  Axes axes;
  std::uint64_t element_size = 0;  // a hint for compression; 0 is unknown
};

// Walks through copies a row at a time. A row is what is left of the innermost loop.
class RowCursor {
 public:
  struct Row {
    std::uint64_t from;
    std::byte* to;
    std::uint64_t run;
    Axis axis;
  };

  void start(std::span<const StridedCopy> copies);
  [[nodiscard]] bool done() const { return copies_.empty(); }
  [[nodiscard]] std::uint64_t element_size() const { return copies_.front().element_size; }
  // After skip_bytes, the row is only the rest of that run.
  [[nodiscard]] Row row() const;
  void skip_runs(std::uint64_t runs);
  // Fewer than the row's run.
  void skip_bytes(std::uint64_t bytes) { bytes_done_ += bytes; }

 private:
  void enter_copy();

  std::span<const StridedCopy> copies_;
  std::vector<std::uint64_t> position_;
  std::uint64_t bytes_done_ = 0;
};

class ReadBatch {
 public:
  // Reads of about this size keep a pipeline full, and show progress often.
  static constexpr std::uint64_t most_bytes = 4 * MiB;
  static constexpr std::uint64_t most_scratch = 512 * KiB;
  static constexpr std::size_t most_segments = 1024;

  // What suits a link.
  struct Shape {
    std::uint64_t merge_below;
    // On a fabric an operation is dear, and bytes are cheap. Elsewhere the link may be slow, and a
    // gap must not multiply the traffic.
    bool is_fabric = false;
    std::uint64_t longest = most_bytes;
  };

  // Takes as much from the cursor as one read should carry, and at least something.
  void fill(RowCursor& cursor, const Shape& shape);
  // The first bytes of a region, to be looked at in scratch().
  void fill_with_start(std::uint64_t bytes);

  [[nodiscard]] std::span<const sluice_segment> segments() const { return segments_; }
  [[nodiscard]] ByteView scratch() const { return {scratch_.get(), scratch_used_}; }
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }
  // Of its first copy.
  [[nodiscard]] std::uint64_t element_size() const { return element_size_; }
  // After the read has completed.
  void unpack() const;

 private:
  void clear();
  void add_direct(RowCursor& cursor, const RowCursor::Row& row, std::uint64_t longest);
  bool add_gathered(RowCursor& cursor, const RowCursor::Row& row, std::uint64_t widest_gap);
  std::uint64_t fetch_to_scratch(std::uint64_t from, std::uint64_t bytes, std::uint64_t widest_gap);

  std::vector<sluice_segment> segments_;
  std::vector<RowCursor::Row> gathered_;  // whose `from` is in the scratch
  std::unique_ptr<std::byte[]> scratch_;
  std::uint64_t scratch_used_ = 0;
  std::uint64_t bytes_ = 0;
  std::uint64_t element_size_ = 0;
  bool last_is_scratch_ = false;
};

}  // namespace sluice::stream
