#include "dataplane/sockets/stream/compression_policy.hpp"

#include <algorithm>

#include "base/bytes.hpp"

namespace sluice::dataplane::sockets {
namespace {

constexpr std::uint64_t credit_per_look = 8 * base::MiB;
constexpr std::uint64_t most_credit = 32 * base::MiB;
// At its longest, one frame in 17 is tried, at over twice the link's rate: under 3% of the time.
constexpr std::uint64_t longest_pause = 4 * base::MiB;
// A rate that is too low stops the packing, and so would never be corrected.
constexpr double lowest_codec_rate = 4e8;

}  // namespace

// One slow look may be no more than a reader that paused, and one fast look a bunch of
// acknowledgements.
void CompressionPolicy::link_carried(std::uint64_t bytes, Seconds time) {
  const bool is_slow = static_cast<double>(bytes) < time.count() * codec_rate_ / 2;
  if (is_slow == was_slow_)
    credit_ = is_slow ? std::min(credit_ + credit_per_look, most_credit) : 0;
  was_slow_ = is_slow;
}

void CompressionPolicy::packed(std::uint64_t plain, std::uint64_t sent, Seconds time) {
  credit_ -= std::min(credit_, sent);
  if (sent > plain - plain / 10) {
    pause_ = last_pause_ = std::clamp(2 * last_pause_, plain, longest_pause);
    return;
  }
  last_pause_ = 0;
  const double rate = static_cast<double>(plain) / std::max(time.count(), 1e-6);
  codec_rate_ = std::max(codec_rate_ + (rate - codec_rate_) / 8, lowest_codec_rate);
}

void CompressionPolicy::passed_over(std::uint64_t bytes) { pause_ -= std::min(pause_, bytes); }

}  // namespace sluice::dataplane::sockets
