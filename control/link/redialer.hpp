// Gets a new connection to a writer whose old one has closed or fallen silent.
//
// TCP backs off, so only a fresh attempt finds out soon that an outage is over. The attempts are
// knocks, since a refusal proves the writer's death, and a network that is unreachable does not.
#pragma once

#include <array>

#include "control/link/dialer.hpp"

namespace sluice::control {

class Redialer {
 public:
  // The contact has one endpoint: the one that has worked.
  Redialer(zmq::context_t& context, const Contact& contact, const Proxy& proxy,
           Seconds peer_timeout, Seconds knock_interval);

  // Calls `greet` with each connection that completes its handshake, and returns the first on which
  // the writer answers.
  std::unique_ptr<Connection> poll(FunctionRef<void(Connection&)> greet);
  [[nodiscard]] Clock::duration polling_interval() const;

  [[nodiscard]] bool was_refused() const { return refused_; }
  // Once it has been greeted, the writer may leave the old connection.
  [[nodiscard]] bool has_greeted() const { return greeted_ != nullptr; }

 private:
  struct TimedKnock {
    std::optional<Knock> knock;
    Clock::time_point start;
  };

  std::unique_ptr<Connection> advance(FunctionRef<void(Connection&)> greet);
  void knock();
  void check_knocks();
  void start_over();

  zmq::context_t& context_;
  const Contact& contact_;
  Proxy proxy_;
  Seconds peer_timeout_;
  Seconds knock_interval_;
  // Each place is reused half as often as the one before, so some knock outlasts a long round trip.
  std::array<TimedKnock, 6> knocks_;
  unsigned knock_count_ = 0;
  Seconds pause_{0.001};
  Deadline next_knock_ = Clock::now();
  Clock::time_point last_progress_ = next_knock_;
  std::optional<Dialer> dialer_;
  std::unique_ptr<Connection> greeted_;
  bool refused_ = false;
};

}  // namespace sluice::control
