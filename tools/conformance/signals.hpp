#pragma once

#include <atomic>
#include <csignal>

#include "tools/conformance/rig.hpp"

namespace sluice::conformance {

// Handles a signal during its life. System calls that the signal interrupts are not restarted.
template <int Signal>
class SignalCounter {
 public:
  SignalCounter() {
    count_ = 0;
    struct sigaction action {};
    action.sa_handler = [](int) { ++count_; };
    base::checked(sigaction(Signal, &action, &previous_), "sigaction");
  }
  SignalCounter(const SignalCounter&) = delete;
  SignalCounter& operator=(const SignalCounter&) = delete;
  ~SignalCounter() { sigaction(Signal, &previous_, nullptr); }

  [[nodiscard]] int count() const { return count_; }

 private:
  static inline std::atomic<int> count_;
  struct sigaction previous_ {};
};

}  // namespace sluice::conformance
