// How long one operation to a writer may be. Only a completion shows that a link is alive, so
// operations start short, and grow to what the link has carried in a quarter of a second.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace sluice::rdma {

class Pace {
 public:
  using Duration = std::chrono::steady_clock::duration;

  [[nodiscard]] std::uint64_t longest_operation() const { return longest_operation_; }
  [[nodiscard]] std::uint64_t most_bytes_in_flight() const { return 4 * longest_operation_; }

  void completed(std::uint64_t bytes, Duration now) {
    if (now - period_start_ > period) {
      // These bytes may have taken any time.
      period_start_ = now;
      bytes_in_period_ = 0;
      return;
    }
    bytes_in_period_ += bytes;
    longest_operation_ = std::clamp(bytes_in_period_, longest_operation_, enough_for_full_rate);
  }

 private:
  static constexpr std::chrono::milliseconds period{250};
  static constexpr std::uint64_t enough_for_full_rate = 4 << 20;

  std::uint64_t longest_operation_ = 32 << 10;
  std::uint64_t bytes_in_period_ = 0;
  Duration period_start_{};
};

}  // namespace sluice::rdma
