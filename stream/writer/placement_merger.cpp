#include "stream/writer/placement_merger.hpp"

namespace sluice::stream {

void PlacementMerger::take_regions(std::size_t rank, const wire::Report& report) {
  wire::for_each_blob(report.new_regions(), [&](ByteView body) {
    control::RecordPtr& region = regions_[rank][wire::trusted<wire::Region>(body).number()];
    if (!region) region = catalog_.make(wire::RecordKind::region, body);
  });
  for (const std::uint64_t number : wire::items(report.dropped_regions()))
    region_was_dropped_ |= regions_[rank].erase(number) > 0;
}

void PlacementMerger::add(std::size_t rank, const wire::Report& report) {
  if (rank == 0) {
    added_.all.clear();
    added_.first.resize(1);
  }
  if (report.chunks_as_expected()) {
    const Chunks& earlier = expected()->chunks;
    for (std::size_t i = earlier.first[rank]; i < earlier.first[rank + 1]; ++i)
      added_.all.push_back(earlier.all[i]);
  }
  for (const wire::Chunk& chunk : wire::items(report.chunks()))
    added_.all.emplace_back(chunk.region(), chunk.offset());
  added_.first.push_back(added_.all.size());
}

control::RecordPtr PlacementMerger::merge() {
  constexpr std::size_t most_recent = 64;
  // Readers keep a region mapped for as long as a record refers to it.
  if (std::exchange(region_was_dropped_, false)) {
    recent_.clear();
    for (const auto& [step, placement] : by_step_) placement->record.reset();
  }
  const auto known = std::ranges::find(recent_, added_, &Placement::chunks);
  if (known != recent_.end()) {
    recent_.splice(recent_.begin(), recent_, known);
  } else {
    if (recent_.size() == most_recent) recent_.pop_back();
    recent_.push_front(std::make_shared<Placement>(Placement{added_, nullptr}));
  }
  return select(recent_.front());
}

control::RecordPtr PlacementMerger::repeat() { return select(expected()); }

void PlacementMerger::note(std::uint64_t step, const wire::StepDecision& decision) {
  by_step_[step] = std::move(latest_);
  freed_.note(step, decision, [this](std::uint64_t old) { by_step_.erase(old); });
}

const PlacementMerger::PlacementPtr& PlacementMerger::expected() const {
  return by_step_.at(freed_.expected().value());
}

control::RecordPtr PlacementMerger::select(const PlacementPtr& placement) {
  latest_ = placement;
  if (placement->record) return placement->record;
  const Chunks& chunks = placement->chunks;
  std::vector<control::RecordPtr> regions;
  std::vector<std::uint64_t> offsets;
  for (std::size_t rank = 0; rank < regions_.size(); ++rank)
    for (std::size_t i = chunks.first[rank]; i < chunks.first[rank + 1]; ++i) {
      regions.push_back(regions_[rank].at(chunks.all[i].first));
      offsets.push_back(chunks.all[i].second);
    }
  return placement->record = catalog_.make(wire::RecordKind::placement,
                                           std::as_bytes(std::span(offsets)), std::move(regions));
}

}  // namespace sluice::stream
