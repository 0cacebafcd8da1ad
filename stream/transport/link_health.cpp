#include "stream/transport/link_health.hpp"

namespace sluice::stream {

void LinkHealth::probe_started() {
  state_ = state_ == State::untried ? State::probing : State::retrying;
}

void LinkHealth::probe_passed(Time now) {
  if (state_ != State::probing && state_ != State::retrying) return;
  state_ = State::up;
  was_up_ = true;
  up_since_ = now;
}

void LinkHealth::failed(Time now, Seconds silence) {
  if (state_ == State::down) return;
  if (is_up() && now - up_since_ > longest_back_off) back_off_ = {};
  // A link that passes its probe and then stalls must cost only a small share of the run.
  back_off_ =
      std::clamp(std::max(2 * back_off_, 10 * silence), shortest_back_off, longest_back_off);
  retry_at_ = deadline_after(back_off_, now);
  state_ = State::down;
}

void LinkHealth::ruled_out() {
  state_ = State::down;
  retry_at_ = never;
}

}  // namespace sluice::stream
