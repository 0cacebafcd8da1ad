#include "stream/state.hpp"

#include <array>

#include "runtime/failure.hpp"

namespace sluice::stream {

void StreamState::enter(Phase phase) {
  phase_ = phase;
  if (phase == Phase::in_step) ++steps_begun_;
}

void StreamState::require_usable() const {
  if (phase_ == Phase::closed) fail(ErrorCode::invalid_state, "the stream is closed");
  if (broken_) throw Error(*broken_);
}

void StreamState::require(Phase needed, const char* call) const {
  if (broken_ && phase_ != Phase::closed) throw Error(*broken_);
  if (phase_ == needed) return;
  static constexpr std::array circumstances{"no step is open; call begin_step first",
                                            "a step is still open; call end_step first",
                                            "the stream has ended", "the stream is closed"};
  fail(ErrorCode::invalid_state, "{}: {}", call, circumstances.at(std::size_t(phase_)));
}

void StreamState::require_for_collective(Phase needed, const char* call) const {
  if (!broken_ || others_know_ || phase_ == Phase::closed) require(needed, call);
}

void StreamState::break_here(const Error& cause) {
  if (!broken_) broken_ = cause;
}

void StreamState::break_everywhere(const Error& cause) {
  broken_ = cause;
  others_know_ = true;
}

bool breaks_stream(ErrorCode code) {
  switch (code) {
    case ErrorCode::internal:
    case ErrorCode::no_route:
    case ErrorCode::peer_lost:
    case ErrorCode::protocol:
    case ErrorCode::cohort:
    case ErrorCode::interrupted:
      return true;
    default:
      return false;
  }
}

}  // namespace sluice::stream
