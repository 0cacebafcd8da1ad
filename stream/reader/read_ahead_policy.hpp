// How far to read ahead, and on how much evidence. Outcomes in, limits out.
#pragma once

#include "base/bytes.hpp"
#include "runtime/wait.hpp"

namespace sluice::stream {

class ReadAheadPolicy {
 public:
  // What one step cost.
  struct Outcome {
    std::uint64_t used = 0;     // bytes that were read ahead
    std::uint64_t wasted = 0;   // the same
    Seconds copy_time{};        // of those that were used
    std::uint64_t fetched = 0;  // bytes that were not read ahead
    Seconds fetch_time{};
  };

  // The steps beyond the one in hand.
  [[nodiscard]] std::size_t depth() const { return depth_; }
  // Of a selection that so many steps in a row have had.
  [[nodiscard]] bool trusts(std::uint64_t streak, std::uint64_t bytes) const {
    // Reading ahead adds a copy. On a fabric that is faster than memory, only latency is left to
    // gain.
    return streak >= evidence_ && (bytes < large || copy_cost_ <= fetch_cost_);
  }

  void note(const Outcome& outcome) {
    if (outcome.wasted > outcome.used / 4) {
      depth_ = 1;
      evidence_ = std::min(2 * evidence_, most_evidence);
      good_steps_ = 0;
    } else if (outcome.used > 0) {
      depth_ = std::min(2 * depth_, deepest);
      if (++good_steps_ % most_evidence == 0) evidence_ = std::max(evidence_ / 2, least_evidence);
    }
    if (outcome.fetched >= large)
      fetch_cost_ = outcome.fetch_time / static_cast<double>(outcome.fetched);
    if (outcome.used < large) return;
    // The least, since a busy processor or fresh pages would slow a fetch too.
    least_copy_cost_ =
        std::min(least_copy_cost_, outcome.copy_time / static_cast<double>(outcome.used));
    if (++copies_ >= copies_to_judge) copy_cost_ = least_copy_cost_;
  }

 private:
  static constexpr std::uint64_t large = MiB;
  static constexpr std::uint64_t least_evidence = 2;
  static constexpr std::uint64_t most_evidence = 64;
  static constexpr std::size_t deepest = 64;
  static constexpr std::uint64_t copies_to_judge = 4;

  std::size_t depth_ = 4;
  std::uint64_t evidence_ = least_evidence;
  std::uint64_t good_steps_ = 0;
  std::uint64_t copies_ = 0;
  // Of a byte.
  Seconds copy_cost_{};
  Seconds least_copy_cost_ = Seconds::max();
  Seconds fetch_cost_ = Seconds::max();
};

}  // namespace sluice::stream
