#pragma once

// How much of its limit a spill has used. Space comes back a segment at a time, since not every
// file system can free a part of a file. There is no file in here.
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

namespace sluice::stream {

class SpillSpace {
 public:
  struct Cost {
    std::uint64_t disk = 0;
    std::uint64_t memory = 0;  // of its description, on rank 0
  };

  explicit SpillSpace(Cost limit) : limit_(limit) {}

  [[nodiscard]] const Cost& limit() const { return limit_; }
  [[nodiscard]] const Cost& used() const { return used_; }
  [[nodiscard]] bool has(std::uint64_t step) const { return steps_.contains(step); }
  [[nodiscard]] std::size_t steps() const { return steps_.size(); }
  [[nodiscard]] std::uint32_t segment_of_first_step() const {
    return steps_.begin()->second.segment;
  }
  // The one to write to.
  [[nodiscard]] std::uint32_t segment() const { return current_; }

  [[nodiscard]] bool fits(Cost more) const;
  // To the current segment.
  void add(std::uint64_t step, Cost cost);
  void add_overhead(std::uint64_t bytes);
  void add_descriptions(std::uint64_t bytes);
  void set_index_bytes(std::uint64_t bytes) {
    used_.disk += bytes - std::exchange(index_bytes_, bytes);
  }
  void remove(std::uint64_t step);

  // Ends the current segment if that is due, or if `must` and it has been written to. Returns the
  // ended segments that have no step left.
  std::vector<std::uint32_t> take_empty_segments(bool must);

 private:
  struct Segment {
    std::uint64_t bytes = 0;
    std::uint64_t steps = 0;
    std::uint64_t first_descriptions = 0;  // of its bytes
  };
  struct Step {
    std::uint32_t segment;
    std::uint64_t memory;
  };

  Cost limit_;
  Cost used_;
  std::uint64_t index_bytes_ = 0;
  std::map<std::uint32_t, Segment> segments_;
  std::uint32_t current_ = 0;
  std::map<std::uint64_t, Step> steps_;
};

}  // namespace sluice::stream
