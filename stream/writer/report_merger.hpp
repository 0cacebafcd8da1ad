// The writer's rank 0 turns the ranks' reports into one step. What has not changed keeps its
// record, so that a steady step is described by three numbers and its values.
#pragma once

#include <list>

#include "control/collective/reports.hpp"
#include "control/server/writer_protocol.hpp"
#include "stream/model/limits.hpp"

namespace sluice::stream {

class ReportMerger {
 public:
  ReportMerger(control::Catalog& catalog, std::size_t ranks);

  // The description points into the merger, and is valid until the next.
  control::StepDescription merge(std::uint64_t step, control::Reports reports);

  // Applies the reports' attribute changes, and gives the set as it then stands.
  control::RecordPtr attributes(control::Reports reports);

 private:
  using RecordPtr = control::RecordPtr;
  using Reports = control::Reports;

  void take_changes(std::size_t rank, const wire::Report& report);
  void check_agreement() const;
  RecordPtr placement(Reports reports);
  void collect_values(Reports reports);

  control::Catalog& catalog_;
  std::vector<RecordPtr> layouts_;
  std::vector<std::map<std::uint64_t, RecordPtr>> regions_;  // by rank, then by its own number
  std::map<std::string, RecordPtr, std::less<>> attributes_;
  // Null while out of date.
  RecordPtr layout_;
  RecordPtr attribute_set_;

  // The ranks' pools turn in step, so the same few placements come round again.
  struct Placement {
    std::vector<std::uint64_t> key;  // each rank's chunk count, and each chunk's region and offset
    RecordPtr record;
  };
  std::list<Placement> recent_placements_;
  std::vector<std::uint64_t> key_;

  std::vector<wire::ValueRun> value_runs_;
  Bytes values_;
};

}  // namespace sluice::stream
