// How a stream fared between two looks at it.
#pragma once

#include <sluice/observer.hpp>

namespace sluice::tools {

struct Pace {
  double steps_per_second = 0;
  double bytes_per_second = 0;
  double blocked_share = 0;  // of the writer's time
  std::uint64_t dropped = 0;
  // The reader that cost the writer the most time or, while steps are dropped, that lags the most.
  std::optional<ReaderStatus> slowest;
};

// Against an empty `before`, it is the average since the writer opened.
Pace pace_between(const StreamStatus& before, const StreamStatus& now);

// Answers "who is slowing my run?" in a sentence.
std::string explain(const Pace& pace, const StreamStatus& now);

}  // namespace sluice::tools
