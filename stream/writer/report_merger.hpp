// The writer's rank 0 turns the ranks' reports into one step. What has not changed keeps its
// record, so that a steady step is described by three numbers and its values. If the other ranks'
// reports are alike too, it looks at only one of them.
#pragma once

#include "control/collective/reports.hpp"
#include "control/server/writer_protocol.hpp"
#include "stream/writer/placement_merger.hpp"
#include "stream/writer/variable_merger.hpp"

namespace sluice::stream {

class ReportMerger {
 public:
  using Reports = control::Reports;

  ReportMerger(control::Catalog& catalog, std::size_t ranks);

  // The description points into the merger, and is valid until the next.
  control::StepDescription merge(std::uint64_t step, Reports reports);
  // What became of that step, unless it failed.
  void note(std::uint64_t step, const wire::StepDecision& decision) {
    placements_.note(step, decision);
  }

  // Applies the reports' attribute changes, and gives the set as it then stands.
  RecordPtr attributes(Reports reports);

 private:
  void merge_each(Reports reports, control::StepDescription& step);
  void merge_alike(Reports reports, control::StepDescription& step);
  void add_values(ByteView values, std::uint64_t ranks);

  VariableMerger variables_;
  PlacementMerger placements_;
  RecordSetBuilder attributes_;
  std::vector<std::uint64_t> array_bytes_;  // by rank
  // Of the ranks other than 0.
  std::uint64_t most_array_bytes_ = 0;
  std::uint64_t all_array_bytes_ = 0;
  std::vector<wire::ValueRun> value_runs_;
  Bytes values_;
};

}  // namespace sluice::stream
