// The step in hand, and those that the writer has announced since. All of a reader's ranks hold the
// same, since they hear of steps only together.
#pragma once

#include "control/client/step_source.hpp"
#include "stream/reader/step_decoder.hpp"

namespace sluice::stream {

class StepQueue {
 public:
  static constexpr std::size_t most_upcoming = 64;

  // Without `looks_ahead`, a step is heard of only when it is asked for.
  explicit StepQueue(bool looks_ahead) : looks_ahead_(looks_ahead) {}

  // On rank 0, a batch for all ranks to take in. This one makes sure of a step, until the deadline.
  ByteView news_to_begin(control::StepSource& protocol, Deadline deadline);
  // This one waits for nothing.
  ByteView news(control::StepSource& protocol);
  void take_in(ByteView batch, StepDecoder& decoder);

  // Takes the next step in hand, or gives false if there is none yet.
  bool advance();
  void clear();

  [[nodiscard]] const Step& in_hand() const { return in_hand_.front(); }
  [[nodiscard]] const std::list<Step>& upcoming() const { return upcoming_; }

 private:
  ByteView add_waiting(control::StepSource& protocol, std::size_t steps);

  bool looks_ahead_;
  // Steps go round these, so that a steady one allocates nothing.
  std::list<Step> in_hand_{1};
  std::list<Step> upcoming_;
  std::list<Step> spare_;
  std::uint64_t upcoming_bytes_ = 0;
  Bytes news_;
};

}  // namespace sluice::stream
