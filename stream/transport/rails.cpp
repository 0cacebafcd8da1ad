#include "stream/transport/rails.hpp"

#include <algorithm>

namespace sluice::stream {

void Rail::read_posted(std::uint64_t bytes, Seconds now) {
  if (in_flight_ == 0) {
    if (rate(now) == 0) recent_time_ = Seconds(recent_bytes_ = 0);
    last_sign_ = timed_since_ = now;
  }
  ++in_flight_;
  bytes_in_flight_ += bytes;
}

void Rail::read_ended(std::uint64_t bytes) {
  --in_flight_;
  bytes_in_flight_ -= bytes;
}

void Rail::delivered(std::uint64_t bytes, Seconds now) {
  constexpr double memory = 0.9;
  const Seconds time = now - std::exchange(timed_since_, now);
  last_sign_ = now;
  if (bytes < Rails::stripe / 4) return;  // That measures the latency.
  recent_bytes_ = memory * recent_bytes_ + static_cast<double>(bytes);
  recent_time_ = memory * recent_time_ + time;
}

// A rail that was slow gets no reads, and so would never show that it has recovered.
double Rail::rate(Seconds now) const {
  constexpr Seconds lifetime{10};
  const bool is_known = recent_time_.count() > 0 && (in_flight_ > 0 || now - last_sign_ < lifetime);
  return is_known ? recent_bytes_ / recent_time_.count() : 0;
}

std::vector<Rail>& Rails::all(ByteView address) {
  constexpr std::uint32_t most_rails = 32;
  if (std::exchange(are_counted_, true)) return rails_;
  if (const std::uint32_t count = plane_->context->count_rails(address); count > 1)
    rails_.resize(std::min(count, most_rails));
  return rails_;
}

std::size_t Rails::up() const {
  return std::ranges::count_if(rails_, [](const Rail& rail) { return rail.health.is_up(); });
}

void Rails::connect(Rail& rail, ByteView address) {
  rail.health.probe_started();
  rail.peer = plane_->context->connect_rail(address, &rail - rails_.data());
  ++plane_->connections;
  rail.received_ = 0;
}

void Rails::probe_passed(Rail& rail, Clock::time_point now) {
  rail.health.probe_passed(now);
  were_two_up_ |= up() > 1;
}

// One of unknown rate may be a management network, and gets only enough to measure it.
Rail* Rails::choose(std::uint64_t bytes, Seconds now) {
  Rail* soonest = nullptr;
  double soonest_time = 0;
  for (Rail& rail : rails_) {
    const double rate = rail.rate(now);
    if (!rail.health.is_up() || (rate == 0 && rail.bytes_in_flight_ >= stripe)) continue;
    const auto backlog = static_cast<double>(rail.bytes_in_flight_);
    const double time = rate == 0 ? 0 : (backlog + static_cast<double>(bytes)) / rate;
    if (soonest != nullptr && time >= soonest_time) continue;
    soonest = &rail;
    soonest_time = time;
  }
  // A few reads keep a rail busy. The rest wait, in case the rates are not what they were.
  return soonest != nullptr && soonest->bytes_in_flight_ < 8 * stripe ? soonest : nullptr;
}

bool Rails::has_received(Rail& rail, Seconds now) {
  const std::optional<std::uint64_t> bytes = plane_->context->bytes_received(rail.peer);
  if (!bytes || std::exchange(rail.received_, *bytes) == *bytes) return false;
  rail.last_sign_ = now;
  return true;
}

void Rails::fail(Rail& rail, Clock::time_point now, Seconds silence) {
  rail.health.failed(now, silence);
  disconnect(rail);
  were_two_up_ &= up() > 0;
}

void Rails::hang_up() {
  for (Rail& rail : rails_) {
    if (!rail.peer) continue;
    rail.health = {};
    disconnect(rail);
  }
  were_two_up_ = false;
  untold_failure.clear();
}

void Rails::disconnect(Rail& rail) {
  if (rail.peer) --plane_->connections;
  rail.peer.reset();
}

}  // namespace sluice::stream
