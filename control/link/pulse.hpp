// When one end of a session must speak, and when it gives up on the other. It is told only of time
// in which this process ran, so a suspension is no silence.
#pragma once

#include "runtime/wait.hpp"

namespace sluice::control {

class Pulse {
 public:
  // Well below the longest gap that a RunClock counts.
  static constexpr Seconds longest_tick{0.1};

  explicit Pulse(Seconds timeout) : timeout_(timeout), beat_(bounded(timeout / 20)) {}

  // The two ends may have different timeouts. Both beat as often as the stricter one needs.
  [[nodiscard]] std::uint32_t beat_microseconds() const {
    return static_cast<std::uint32_t>(1e6 * beat_.count());
  }
  void agree_on(std::uint32_t microseconds) {
    beat_ = std::min(beat_, bounded(std::chrono::microseconds(microseconds)));
  }

  [[nodiscard]] Seconds timeout() const { return timeout_; }
  [[nodiscard]] Seconds beat() const { return beat_; }
  // How often `pass` should be called.
  [[nodiscard]] Seconds tick() const { return std::min(beat_, longest_tick); }

  void heard() { heard_ = true; }
  void spoke() { own_silence_ = {}; }
  void pass(Seconds time) {
    silence_ = std::exchange(heard_, false) ? Seconds() : silence_ + time;
    own_silence_ += time;
  }
  // Leaves the other end at most this much more time, unless it is heard again.
  void expire_within(Seconds time) {
    if (std::exchange(heard_, false)) silence_ = {};
    silence_ = std::max(silence_, limit() - time);
  }

  [[nodiscard]] bool must_speak() const { return own_silence_ >= beat_; }
  [[nodiscard]] bool misses_beats() const { return !heard_ && silence_ >= 4 * beat_; }
  [[nodiscard]] bool has_expired() const { return !heard_ && silence_ >= limit(); }

 private:
  static Seconds bounded(Seconds beat) { return std::clamp(beat, Seconds(0.005), Seconds(0.5)); }
  // Both the start of a silence and its end are seen up to a tick late.
  [[nodiscard]] Seconds limit() const { return timeout_ - 2 * tick(); }

  Seconds timeout_;
  Seconds beat_;
  Seconds silence_{};
  Seconds own_silence_{};
  bool heard_ = true;
};

}  // namespace sluice::control
