#include "control/link/redialer.hpp"

#include <netdb.h>

#include <bit>

namespace sluice::control {

using namespace std::chrono_literals;

Redialer::Redialer(zmq::context_t& context, const Contact& contact, Seconds peer_timeout,
                   Seconds knock_interval)
    : context_(context),
      contact_(contact),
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

  const TcpEndpoint& endpoint = contact_.endpoints.front();
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(endpoint.address.c_str(), std::to_string(endpoint.port).c_str(), &hints,
                  &found) != 0)
    return;
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> address(found, freeaddrinfo);

  Knock& knock = knocks_.at(std::countr_zero(++knock_count_ | 1U << (knocks_.size() - 1)));
  knock = {Descriptor(socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)),
           Clock::now()};
  if (knock.socket && connect(knock.socket.get(), address->ai_addr, address->ai_addrlen) != 0 &&
      errno != EINPROGRESS)
    settle(knock, errno);
}

void Redialer::check_knocks() {
  for (Knock& knock : knocks_) {
    pollfd outcome{knock.socket.get(), POLLOUT, 0};
    if (!knock.socket || ::poll(&outcome, 1, 0) != 1) continue;
    int error = 0;
    socklen_t size = sizeof error;
    settle(knock, getsockopt(outcome.fd, SOL_SOCKET, SO_ERROR, &error, &size) == 0 ? error : errno);
  }
}

void Redialer::settle(Knock& knock, int error) {
  knock.socket = {};
  refused_ |= error == ECONNREFUSED;
  if (error != 0) return;
  last_progress_ = Clock::now();
  // The network works, so there is no more knocking unless this handshake stalls.
  const Seconds round_trip = last_progress_ - knock.start;
  next_knock_ = deadline_after(std::max(peer_timeout_ / 4, 10 * round_trip));
  knocks_ = {};
  dialer_.emplace(context_, contact_, peer_timeout_);
}

void Redialer::start_over() {
  dialer_.reset();
  greeted_.reset();
  next_knock_ = deadline_after(pause_);
}

}  // namespace sluice::control
