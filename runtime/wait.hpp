// How the library waits: it spins briefly, then sleeps, can be interrupted, and says what for.
#pragma once

#include <poll.h>

#include <algorithm>
#include <chrono>
#include <span>
#include <utility>

#include "base/function_ref.hpp"
#include "runtime/log.hpp"

namespace sluice::inline runtime {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;
using Deadline = Clock::time_point;

constexpr Deadline never = Deadline::max();

// A negative timeout is for ever.
Deadline deadline_after(Seconds timeout, Clock::time_point start = Clock::now());

// Until a descriptor has an event, a signal arrives, or the time is up.
void sleep_on(std::span<pollfd> descriptors, Clock::duration longest);

// Counts only the time in which its owner kept looking, so that a process never takes its own
// suspension for a peer's silence.
class RunClock {
 public:
  // Returns what it has added.
  Seconds tick(Clock::time_point now) {
    const Seconds passed = std::min<Seconds>(now - std::exchange(last_tick_, now), longest_gap);
    elapsed_ += passed;
    return passed;
  }
  [[nodiscard]] Seconds elapsed() const { return elapsed_; }
  [[nodiscard]] Clock::time_point last_tick() const { return last_tick_; }

 private:
  static constexpr Seconds longest_gap{0.2};

  Seconds elapsed_{};
  Clock::time_point last_tick_;
};

// For a loop that waits for another job, which may have been suspended along with this one.
class Suspensions {
 public:
  // Adds the time, since the first call, in which the loop has not run.
  Deadline postpone(Deadline deadline);

 private:
  RunClock clock_;
  Clock::time_point start_;
};

// While one lives, every Wait on this thread calls `check` about ten times a second. It may throw.
class WaitCheck {
 public:
  explicit WaitCheck(FunctionRef<void()> check);
  WaitCheck(const WaitCheck&) = delete;
  WaitCheck& operator=(const WaitCheck&) = delete;
  ~WaitCheck();

 private:
  FunctionRef<void()> check_;
  const FunctionRef<void()>* outer_;
};

// One per waiting loop:
//   while (!done() && !wait.expired())
//     if (!wait.spin()) sleep_on(descriptors, wait.longest_sleep());
class Wait {
 public:
  // `what` completes "waiting for ...".
  using Subject = FunctionRef<std::string()>;

  Wait(const Log& log, Subject what, Deadline deadline = never);

  [[nodiscard]] bool expired() const { return now_ >= deadline_; }
  void set_deadline(Deadline deadline) { deadline_ = deadline; }
  // A long wait is logged as `info`, since a live peer may take its time. A wait for someone who is
  // missing deserves a warning, from one rank.
  void set_level(Log::Level level) { level_ = level; }

  // Yields the core and gives true while the wait is young. Later it gives false: time to sleep.
  bool spin();
  // Something has happened, so more is likely to follow soon.
  void progressed() { last_event_ = Clock::now(); }

  // For a sleep that an event ends.
  [[nodiscard]] Clock::duration longest_sleep() const;
  // For a sleep that nothing ends: short beside the wait so far, and long enough to idle cheaply.
  [[nodiscard]] Clock::duration polling_interval() const;

  // The whole loop, with no deadline, for what has no descriptor. `done` may need as many as
  // `looks` calls to take in what has already arrived, so it gets that many between two sleeps.
  void poll_until(FunctionRef<bool()> done, std::size_t looks);

 private:
  void attend();
  [[nodiscard]] Clock::duration pause_after(Clock::duration work) const;

  const Log& log_;
  Subject what_;
  Deadline deadline_;
  Log::Level level_ = Log::info;
  Clock::time_point start_ = Clock::now();
  Clock::time_point now_ = start_;
  Clock::time_point last_event_ = start_;
  Clock::time_point last_attended_ = start_;
  Clock::duration report_after_ = std::chrono::seconds(10);
};

}  // namespace sluice::inline runtime
