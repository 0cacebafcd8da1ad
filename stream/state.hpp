// Where a writer or a reader stands, and so which calls it takes.
#pragma once

#include <optional>

#include "control/collective/collective.hpp"

namespace sluice::stream {

enum class Phase { between_steps, in_step, ended, closed };

class StreamState {
 public:
  [[nodiscard]] Phase phase() const { return phase_; }
  void enter(Phase phase);
  // For the ranks to compare.
  [[nodiscard]] control::Call call(control::Call::Kind kind) const { return {kind, steps_begun_}; }

  // Each throws what the caller of `call` should hear.
  void require_usable() const;
  void require(Phase needed, const char* call) const;
  // Lets through a rank that alone is broken: it takes part once more, to tell the others.
  void require_for_collective(Phase needed, const char* call) const;

  // From now on, calls repeat the error.
  void break_here(const Error& cause);
  void break_everywhere(const Error& cause);
  [[nodiscard]] bool is_broken_everywhere() const { return others_know_; }

 private:
  Phase phase_ = Phase::between_steps;
  std::uint32_t steps_begun_ = 0;
  std::optional<Error> broken_;
  bool others_know_ = false;
};

// Whether the stream is of no more use after such an error.
bool breaks_stream(ErrorCode code);

}  // namespace sluice::stream
