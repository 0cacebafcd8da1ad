#include "control/link/redialer.hpp"

#include <bit>

namespace sluice::control {

using namespace std::chrono_literals;

Redialer::Redialer(zmq::context_t& context, const Contact& contact, const Proxy& proxy,
                   Seconds peer_timeout, Seconds knock_interval)
    : context_(context),
      contact_(contact),
      proxy_(proxy),
      peer_timeout_(peer_timeout),
      knock_interval_(knock_interval) {}

std::unique_ptr<Connection> Redialer::poll(FunctionRef<void(Connection&)> greet) try {
  if (auto answered = advance(greet)) return answered;
  if (Clock::now() >= next_knock_) knock();
  check_knocks();
  return nullptr;
} catch (const Error& error) {
  // The program may give some descriptors back in time.
  if (error.code() != ErrorCode::resource_exhausted) throw;
  start_over();
  return nullptr;
}

Clock::duration Redialer::polling_interval() const {
  return std::clamp<Clock::duration>((Clock::now() - last_progress_) / 8, 200us, 20ms);
}

std::unique_ptr<Connection> Redialer::advance(FunctionRef<void(Connection&)> greet) {
  if (dialer_) {
    if (auto connection = dialer_->poll()) {
      dialer_.reset();
      greeted_ = std::move(connection);
      greet(*greeted_);
    } else if (dialer_->all_failed()) {
      start_over();
    }
  }
  if (!greeted_) return nullptr;
  // In this order, since the answer may be the writer's last word.
  const bool closed = greeted_->has_closed();
  if (has_message(greeted_->socket)) return std::move(greeted_);
  if (closed) start_over();
  return nullptr;
}

void Redialer::knock() {
  next_knock_ = deadline_after(pause_);
  pause_ = std::min(2 * pause_, knock_interval_);
  knocks_.at(std::countr_zero(++knock_count_ | 1U << (knocks_.size() - 1))) = {
      Knock(contact_.endpoints.front(), proxy_), Clock::now()};
}

void Redialer::check_knocks() {
  for (auto& [knock, start] : knocks_) {
    const Knock::Outcome outcome = knock ? knock->poll() : Knock::Outcome::pending;
    if (outcome == Knock::Outcome::pending) continue;
    knock.reset();
    refused_ |= outcome == Knock::Outcome::refused;
    if (outcome != Knock::Outcome::answered) continue;
    last_progress_ = Clock::now();
    // The network works, so there is no more knocking unless this handshake stalls.
    const Seconds round_trip = last_progress_ - start;
    next_knock_ = deadline_after(std::max(peer_timeout_ / 4, 10 * round_trip));
    knocks_ = {};
    dialer_.emplace(context_, contact_, proxy_, peer_timeout_);
  }
}

void Redialer::start_over() {
  dialer_.reset();
  greeted_.reset();
  next_knock_ = deadline_after(pause_);
}

}  // namespace sluice::control
