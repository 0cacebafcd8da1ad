#pragma once

// What only the writer's rank 0 has: the records, the publisher and the spill.
#include <set>

#include "stream/writer/publisher.hpp"
#include "stream/writer/report_merger.hpp"
#include "stream/writer/spill.hpp"

namespace sluice::stream {

class WriterRoot {
 public:
  using Reports = control::Collective::Reports;

  // Returns once RendezvousReaderCount readers have come. `ranks` are wire::Ranks.
  WriterRoot(const StreamContext& context, Reports ranks, const WriterTerms& terms);
  WriterRoot(const WriterRoot&) = delete;
  WriterRoot& operator=(const WriterRoot&) = delete;
  ~WriterRoot();

  // Each returns a wire::StepDecision, valid until the next. If that has an order, the ranks'
  // reports on it go to the call below, which gives the last word.
  ByteView publish(std::uint64_t step, Reports reports);
  ByteView finish_publishing(Reports spill_reports);
  ByteView close(Reports reports);
  ByteView finish_closing(Reports spill_reports);
  [[nodiscard]] const std::string& recording() const { return recording_; }

  void abandon(const Error& cause) { publisher_.abandon(cause); }

 private:
  using Disk = control::ControlServer::Disk;

  // What the spill adds to the server's decision.
  struct Addendum {
    bool spilled = false;
    bool undo_order = false;
    std::string recording{};
    std::string timeout{};
  };

  ByteView order_spill();
  std::vector<control::StepDescription> steps_to_spill();
  ByteView order(std::vector<control::StepDescription> steps);
  ByteView conclude_step(ByteView decision, const Addendum& addendum);
  ByteView conclude_stream(bool undo_order);
  ByteView amended(const wire::StepDecision& decision, const Addendum& addendum);

  const Log& log_;
  control::Catalog catalog_;
  ReportMerger merger_;
  Spill spill_;
  Publisher publisher_;

  control::StepDescription step_;  // while it is being published
  std::set<std::uint64_t> only_on_disk_;
  // Steps in memory that were kept for a reader that has died go to disk too, or a full disk or a
  // killed writer would leave a gap before the later ones.
  std::optional<std::vector<control::UnfinishedStep>> kept_;
  bool may_have_unsaved_steps_ = false;
  RecordPtr final_attributes_;
  control::ControlServer::Closing closing_;
  std::string recording_;
  wire::Builder builder_;
};

}  // namespace sluice::stream
