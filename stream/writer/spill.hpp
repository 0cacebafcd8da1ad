#pragma once

// Rank 0's side of the spill: it orders the ranks to write steps, lists them in the index, and
// takes them out again once they are read. The folder is a recording at every moment.
#include "control/collective/reports.hpp"
#include "control/server/writer_protocol.hpp"
#include "stream/context.hpp"
#include "stream/recording/index_writer.hpp"
#include "stream/writer/spill_space.hpp"

namespace sluice::stream {

class Spill {
 public:
  // Nothing is made before the first order.
  Spill(const StreamContext& context, std::uint64_t memory_share);
  Spill(const Spill&) = delete;
  Spill& operator=(const Spill&) = delete;
  ~Spill();

  [[nodiscard]] bool has_begun() const { return space_.has_value(); }
  [[nodiscard]] bool has(std::uint64_t step) const { return space_ && space_->has(step); }

  struct Need {
    std::uint64_t steps;
    std::uint64_t bytes;
    // To leave for the older steps in memory, which come first if their reader dies.
    std::uint64_t reserve = 0;
    bool is_last = false;
  };
  // If not, the user is told, once.
  bool has_room(const Need& need);
  // The steps are borrowed until `complete`.
  wire::Offset<wire::SpillOrder> order(wire::Builder& builder,
                                       std::vector<control::StepDescription> steps);
  // Takes the ranks' wire::SpillReports. Returns the last step's wire::Stored, valid until the
  // next; or nothing, and then none of the steps is on disk.
  ByteView complete(control::Reports reports);

  // It has been read, or never will be.
  void withdraw(std::uint64_t step);
  // For the ranks to remove their files of.
  std::vector<std::uint32_t> take_dropped_segments();
  // Returns the recording's folder, or nothing if no step is left.
  std::string finish(const RecordPtr& attributes);

 private:
  void begin();
  bool is_crowding_disk();
  ByteView list(control::Reports reports);
  [[nodiscard]] std::string describe_limit() const;
  void note_failure(std::string_view cause);
  void drop_empty_segments(bool must);
  void write_withdrawals();
  void shorten_index();

  const Log& log_;
  std::uint64_t id_;
  std::filesystem::path folder_;
  std::size_t ranks_;
  std::optional<std::uint64_t> limit_;
  std::uint64_t memory_limit_;

  std::optional<SpillSpace> space_;
  std::optional<IndexWriter> index_;
  std::vector<control::StepDescription> ordered_;
  std::vector<IndexEntry> withdrawals_;
  std::uint64_t index_bytes_at_last_try_ = 0;  // to shorten it
  std::vector<std::uint32_t> dropped_;
  std::uint64_t free_at_first_ = 0;
  Deadline next_look_{};  // at the free space
  Deadline next_try_{};   // after a failure, unless some space comes back sooner
  bool has_warned_ = false;
  bool is_finished_ = false;
  wire::Builder stored_;
};

}  // namespace sluice::stream
