// Pools reuse the memory that was freed last. So every rank can tell, and all alike, whose chunks
// the next step is likely to get, and a rank that does get them need not list them.
#pragma once

#include <algorithm>
#include <optional>

#include "control/protocol/wire.hpp"

namespace sluice::stream {

class FreedSteps {
 public:
  [[nodiscard]] std::optional<std::uint64_t> expected() const {
    return steps_.empty() ? std::nullopt : std::optional(steps_.back());
  }

  // Once for each step that is accepted. `forget` hears of those that will never be expected again.
  void note(std::uint64_t step, const wire::StepDecision& decision,
            FunctionRef<void(std::uint64_t)> forget) {
    if (!steps_.empty()) {
      forget(steps_.back());
      steps_.pop_back();
    }
    if (!decision.queued()) steps_.push_back(step);
    for (const wire::Freed& freed : wire::items(decision.freed())) steps_.push_back(freed.step());
    if (std::ssize(steps_) <= most_kept) return;
    const auto kept = steps_.end() - most_kept;
    std::for_each(steps_.begin(), kept, forget);
    steps_.erase(steps_.begin(), kept);
  }

 private:
  static constexpr std::ptrdiff_t most_kept = 256;

  std::vector<std::uint64_t> steps_;
};

}  // namespace sluice::stream
