// The options that say which steps a writer keeps, and for whom.
#pragma once

#include <cstdint>

namespace sluice::control {

enum class Distribution { all_to_all, round_robin, on_demand };

struct QueuePolicy {
  std::uint64_t step_limit = 2;    // 0 is none
  std::uint64_t memory_limit = 0;  // 0 is none
  std::uint64_t required_readers = 0;
  std::uint64_t reserve_limit = 0;
  bool first_is_precious = false;
  Distribution distribution = Distribution::all_to_all;
  bool discard_when_full = false;
  bool spill_when_full = false;
  // Whether steps are kept after the death of a reader that was waited for: a required one, or one
  // of the first so many.
  bool outlasts_readers = false;
  std::uint64_t rendezvous_readers = 0;
  // Meanwhile it bounds a queue that has no limit, which no reader would drain.
  std::uint64_t kept_memory_limit = UINT64_MAX;
  std::uint64_t first_step = 0;
};

}  // namespace sluice::control
