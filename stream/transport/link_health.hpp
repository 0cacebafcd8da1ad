// Whether a link may carry reads, and when one that failed is tried again. Events in, state out:
// there is no plane or clock in here.
//
//   untried -> probing -> up -> down -> retrying -> up
//                 |              ^         |
//                 +--------------+---------+
#pragma once

#include "runtime/wait.hpp"

namespace sluice::stream {

class LinkHealth {
 public:
  enum class State { untried, probing, up, down, retrying };
  using Time = Clock::time_point;

  static constexpr Seconds shortest_back_off{1};
  static constexpr Seconds longest_back_off{600};

  // Of a link that is untried, or due for a retry.
  void probe_started();
  // Ignored if the link has failed since the probe began.
  void probe_passed(Time now);
  // For a cause that may pass. `silence` is how long it took to find out.
  void failed(Time now, Seconds silence = {});
  // For a cause that will not.
  void ruled_out();
  // Reads have no other way, so they will wait for another probe. Only if `may_recover`.
  void redialled() { state_ = State::untried; }

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] bool is_up() const { return state_ == State::up; }
  // Whether reads may count on it. They wait for a first probe, but never for a retry.
  [[nodiscard]] bool is_choice() const {
    return state_ != State::down && state_ != State::retrying;
  }
  [[nodiscard]] bool is_down() const { return state_ == State::down; }
  [[nodiscard]] bool may_recover() const { return !is_choice() && retry_at_ != never; }
  [[nodiscard]] bool was_up() const { return was_up_; }
  [[nodiscard]] bool retry_is_due(Time now) const {
    return state_ == State::down && now >= retry_at_;
  }

 private:
  State state_ = State::untried;
  bool was_up_ = false;
  Time up_since_;
  Time retry_at_ = never;
  Seconds back_off_{};
};

}  // namespace sluice::stream
