// Reaches a writer's control socket, by whichever of its addresses answers first.
#pragma once

#include "base/fork.hpp"
#include "control/link/zeromq.hpp"
#include "control/rendezvous/knock.hpp"

namespace sluice::control {

// One authenticated connection. ZeroMQ never reconnects it: a Redialer makes the next.
struct Connection {
  Connection(zmq::context_t& context, const Contact& contact, const TcpEndpoint& to,
             const Proxy& through, Seconds peer_timeout);

  // What arrived before the close can still be received.
  bool has_closed();

  TcpEndpoint endpoint;
  Proxy proxy;
  CloseSocketsOnFork uninherited;
  zmq::socket_t socket;
  Monitor monitor;
  int descriptor = -1;  // ZeroMQ's own, until the connection closes
  bool closed = false;
};

class Dialer {
 public:
  Dialer(zmq::context_t& context, Contact contact, const Proxy& proxy, Seconds peer_timeout);

  // Null while no address has completed the handshake. Throws if the writer refuses the secret.
  std::unique_ptr<Connection> poll();
  // Starts afresh on the addresses that have failed.
  void redial();
  void sleep(Clock::duration longest) const;

  [[nodiscard]] const Contact& contact() const { return contact_; }
  [[nodiscard]] bool all_failed() const;
  // What has become of each address.
  [[nodiscard]] std::string account() const;

 private:
  struct Attempt {
    TcpEndpoint endpoint;
    std::optional<Knock> knock{};  // comes first if there is a proxy
    std::unique_ptr<Connection> connection{};
    std::string outcome = "no answer";

    [[nodiscard]] bool has_failed() const { return !knock && !connection; }
  };

  void connect(Attempt& attempt);
  void follow_knock(Attempt& attempt);

  zmq::context_t& context_;
  Contact contact_;
  Proxy proxy_;
  Seconds peer_timeout_;
  std::vector<Attempt> attempts_;
};

}  // namespace sluice::control
