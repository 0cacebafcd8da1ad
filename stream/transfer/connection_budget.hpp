// How many connections a reader rank may hold on a plane where each takes a descriptor. Every step
// goes through the writer's ranks in the same order, so the first ones stay connected, and the rest
// take turns. Closing the least lately used would make every one of them wait for a handshake.
#pragma once

#include "base/limits.hpp"
#include "runtime/wait.hpp"

namespace sluice::stream {

class ConnectionBudget {
 public:
  [[nodiscard]] bool allows_another(std::size_t connections) const { return connections < most_; }
  [[nodiscard]] bool allows_keeping(std::size_t connections) const {
    return connections <= most_ - std::min(most_ - most_ / 2, most_taking_turns);
  }

  // The process has run out, with so many connections open.
  void shrink(std::size_t connections, Clock::time_point now) {
    most_ = std::min(most_, connections);
    restore_at_ = now + std::chrono::minutes(1);
  }
  void restore_if_due(Clock::time_point now) {
    if (now >= restore_at_) *this = {};
  }

 private:
  static constexpr std::size_t most_taking_turns = 64;

  // The program needs some too.
  std::size_t most_ =
      std::max<std::size_t>(1, soft_limit(RLIMIT_NOFILE).value_or(SIZE_MAX) / 4 * 3);
  Clock::time_point restore_at_ = never;
};

}  // namespace sluice::stream
