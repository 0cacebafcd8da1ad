// What the two sides of a connection test agree on. It is an ordinary stream, so it needs nothing
// that a simulation would not:
//
//   step 0     a payload, of which readers fetch a little from many ranks to settle the routes
//   step 1     a new payload, on which they time reads of each size, and a grid for strides
//   next 8     a new payload each, which they read alike, so that it can be read ahead
//   next 3     the writer's clocks; a reader that reports holds the first, to see it idle
//   the rest   a value alone, with one step in the queue, so that each takes a round trip
#pragma once

#include <chrono>
#include <ctime>
#include <sluice/error.hpp>
#include <sluice/options.hpp>

#include "tools/common/pattern.hpp"

namespace sluice::tools::conntest {

inline constexpr std::uint64_t smallest_size = sizeof(std::uint64_t);
inline constexpr std::uint64_t default_max_size = std::uint64_t{16} << 20;
inline constexpr std::uint64_t largest_size = std::uint64_t{16} << 30;

inline constexpr std::uint64_t routing_step = 0;
inline constexpr std::uint64_t timing_step = 1;
inline constexpr std::uint64_t first_steady_step = 2;
inline constexpr std::uint64_t idle_step = first_steady_step + 8;
inline constexpr std::uint64_t first_ping_step = idle_step + 3;
inline constexpr std::uint64_t step_count = first_ping_step + 100;

// A global array of words with one row for each writer rank.
inline constexpr std::string_view payload_variable = "payload";
inline constexpr std::string_view ping_variable = "ping";
// Likewise, with a box of three dimensions for each.
inline constexpr std::string_view grid_variable = "grid";
inline constexpr std::uint64_t grid_edge = 48;
// Values of writer rank 0.
inline constexpr std::string_view probe_variable = "probe";
inline constexpr std::string_view bare_offer_variable = "bare offer";
inline constexpr std::string_view processor_time_variable = "processor seconds";
inline constexpr std::string_view wall_time_variable = "wall seconds";
inline constexpr std::string_view max_size_attribute = "conntest/max_size";
inline constexpr std::string_view seed_attribute = "conntest/seed";

inline Pattern payload_pattern(std::uint64_t seed, std::uint64_t step, int writer_rank) {
  return Pattern(seed + (step << 32) + static_cast<std::uint64_t>(writer_rank));
}

struct Clocks {
  double processor = static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
  double wall =
      std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();

  [[nodiscard]] double cores_since(const Clocks& earlier) const {
    return (processor - earlier.processor) / (wall - earlier.wall);
  }
};

// The user's options may be a simulation's. Those that would drop or skip steps are overruled.
inline Options with_test_queue(Options options) {
  options.set("RendezvousReaderCount", "1").set("RequiredReaderCount", "0");
  options.set("QueueLimit", "1").set("QueueFullPolicy", "Block");
  options.set("SpillLimit", "0").set("FirstStep", "0").set("ReconnectTimeoutSecs", "0");
  options.set("StepDistributionMode", "AllToAll").set("AlwaysProvideLatestTimestep", "false");
  return options;
}

}  // namespace sluice::tools::conntest
