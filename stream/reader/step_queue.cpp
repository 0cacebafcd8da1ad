#include "stream/reader/step_queue.hpp"

namespace sluice::stream {

ByteView StepQueue::news_to_begin(control::StepSource& protocol, Deadline deadline) {
  if (!upcoming_.empty()) {
    // A writer that has closed cleanly is gone by right, but not before its steps are released.
    if (upcoming_.front().is_end()) return {};
    protocol.check();
    return news(protocol);
  }
  const ByteView batch = protocol.next(deadline);
  if (!looks_ahead_ || batch.empty() || batch.size() > MiB) return batch;
  news_.assign(batch.begin(), batch.end());
  return add_waiting(protocol, 1);
}

ByteView StepQueue::news(control::StepSource& protocol) {
  if (!looks_ahead_ || protocol.pulls()) return {};
  if (news_.capacity() > 4 * MiB) news_ = Bytes();
  news_.clear();
  if (upcoming_.size() < 2) protocol.look();
  return add_waiting(protocol, upcoming_.size());
}

void StepQueue::take_in(ByteView batch, StepDecoder& decoder) {
  while (!batch.empty()) {
    if (spare_.empty()) spare_.emplace_back();
    decoder.decode(batch, spare_.front());
    upcoming_bytes_ += spare_.front().message_bytes();
    upcoming_.splice(upcoming_.end(), spare_, spare_.begin());
  }
}

bool StepQueue::advance() {
  if (upcoming_.empty()) return false;
  in_hand_.front().clear();
  spare_.splice(spare_.begin(), in_hand_);
  in_hand_.splice(in_hand_.end(), upcoming_, upcoming_.begin());
  upcoming_bytes_ -= in_hand().message_bytes();
  return true;
}

void StepQueue::clear() {
  in_hand_.front().clear();
  upcoming_.clear();
  spare_.clear();
}

// Every rank keeps a copy of what is passed on, so large layouts wait on rank 0.
ByteView StepQueue::add_waiting(control::StepSource& protocol, std::size_t steps) {
  for (; steps < most_upcoming && upcoming_bytes_ + news_.size() < 16 * MiB; ++steps) {
    const ByteView batch = protocol.next_if_waiting();
    if (batch.empty()) break;
    append(news_, batch);
  }
  return news_;
}

}  // namespace sluice::stream
