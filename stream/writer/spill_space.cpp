#include "stream/writer/spill_space.hpp"

#include <algorithm>

#include "base/bytes.hpp"

namespace sluice::stream {

bool SpillSpace::fits(Cost more) const {
  return lies_within(used_.disk, more.disk, limit_.disk) &&
         lies_within(used_.memory, more.memory, limit_.memory);
}

void SpillSpace::add(std::uint64_t step, Cost cost) {
  steps_.emplace(step, Step{current_, cost.memory});
  ++segments_[current_].steps;
  used_.memory += cost.memory;
  add_overhead(cost.disk);
}

void SpillSpace::add_overhead(std::uint64_t bytes) {
  segments_[current_].bytes += bytes;
  used_.disk += bytes;
}

void SpillSpace::add_descriptions(std::uint64_t bytes) {
  if (Segment& segment = segments_[current_]; segment.first_descriptions == 0)
    segment.first_descriptions = bytes;
  add_overhead(bytes);
}

void SpillSpace::remove(std::uint64_t step) {
  const Step gone = steps_.extract(step).mapped();
  --segments_.at(gone.segment).steps;
  used_.memory -= gone.memory;
}

// A segment costs a file for each rank, so a small one is kept for more steps. It begins with all
// variables and attributes, so if those counted, a large set would end it at every step.
std::vector<std::uint32_t> SpillSpace::take_empty_segments(bool must) {
  if (const auto found = segments_.find(current_); found != segments_.end()) {
    const auto [all_bytes, steps, first_descriptions] = found->second;
    const std::uint64_t bytes = all_bytes - first_descriptions;
    const std::uint64_t longest = std::min(limit_.disk / 16, 16384 * MiB);
    if (must || bytes >= longest || (steps == 0 && bytes >= 64 * MiB)) ++current_;
  }
  std::vector<std::uint32_t> empty;
  for (const auto& [number, segment] : segments_) {
    if (segment.steps > 0 || number == current_) continue;
    used_.disk -= segment.bytes;
    empty.push_back(number);
  }
  for (const std::uint32_t number : empty) segments_.erase(number);
  return empty;
}

}  // namespace sluice::stream
