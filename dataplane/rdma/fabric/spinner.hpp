// How to pass the time between polls while bytes move only if both sides poll.
#pragma once

#include <chrono>
#include <optional>
#include <thread>

namespace sluice::rdma {

// Yielding a crowded core gives it away for a whole time slice, at every exchange with the peer.
// A thread that naps gets it back as it wakes.
class Spinner {
 public:
  // Yields, or gives the nap to take instead.
  std::optional<std::chrono::microseconds> pause() {
    using namespace std::chrono_literals;
    const auto before = std::chrono::steady_clock::now();
    if (before < crowded_until_) return 20us;
    std::this_thread::yield();
    const auto after = std::chrono::steady_clock::now();
    slow_yields_ = after - before > 1ms ? slow_yields_ + 1 : 0;
    // One slow yield is only a visitor to the core.
    if (slow_yields_ >= 2) crowded_until_ = after + 100ms;
    return std::nullopt;
  }

 private:
  int slow_yields_ = 0;
  std::chrono::steady_clock::time_point crowded_until_;
};

}  // namespace sluice::rdma
