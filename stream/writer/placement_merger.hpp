// Joins the ranks' chunks into a placement record. Their pools turn in step, so the same few
// placements come round again.
#pragma once

#include <list>
#include <map>
#include <memory_resource>

#include "control/protocol/catalog.hpp"
#include "stream/writer/freed_steps.hpp"

namespace sluice::stream {

class PlacementMerger {
 public:
  PlacementMerger(control::Catalog& catalog, std::size_t ranks)
      : catalog_(catalog), regions_(ranks) {}

  // Hearing of a region twice does no harm.
  void take_regions(std::size_t rank, const wire::Report& report);

  // Either add the ranks' reports in order, and merge; or repeat, if all have the expected chunks.
  void add(std::size_t rank, const wire::Report& report);
  control::RecordPtr merge();
  control::RecordPtr repeat();

  // The step that was last merged has been accepted.
  void note(std::uint64_t step, const wire::StepDecision& decision);

 private:
  struct Chunks {
    std::vector<std::pair<std::uint64_t, std::uint64_t>> all;  // each one's region and offset
    std::vector<std::size_t> first{0};                         // of each rank, and then the end

    bool operator==(const Chunks&) const = default;
  };
  struct Placement {
    Chunks chunks;
    control::RecordPtr record;  // null if it has yet to be made
  };
  using PlacementPtr = std::shared_ptr<Placement>;

  [[nodiscard]] const PlacementPtr& expected() const;
  control::RecordPtr select(const PlacementPtr& placement);

  control::Catalog& catalog_;
  std::vector<std::map<std::uint64_t, control::RecordPtr>> regions_;  // by rank, then by number
  FreedSteps freed_;
  std::pmr::unsynchronized_pool_resource memory_;
  std::pmr::map<std::uint64_t, PlacementPtr> by_step_{&memory_};  // queued, or in freed_
  std::list<PlacementPtr> recent_;
  Chunks added_;
  PlacementPtr latest_;
  bool region_was_dropped_ = false;
};

}  // namespace sluice::stream
