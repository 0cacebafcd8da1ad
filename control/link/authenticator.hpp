// Decides who may stay connected to the writer's control socket.
#pragma once

#include <map>

#include "base/descriptor.hpp"
#include "control/link/zeromq.hpp"

namespace sluice::control {

// A connection counts as this until its Hello has been accepted.
constexpr std::size_t most_unauthenticated = 256;

class Authenticator {
 public:
  // Makes `socket` a CURVE server that admits only the holders of `secret`.
  Authenticator(zmq::context_t& context, zmq::socket_t& socket, const Key& secret,
                Seconds patience);

  [[nodiscard]] const Key& server_key() const { return server_key_; }
  void guard(std::vector<TcpEndpoint> endpoints) { endpoints_ = std::move(endpoints); }

  // Calls `closed` with each connection that has closed since the last call.
  void service(FunctionRef<void(int connection)> closed);
  void watch(std::vector<pollfd>& descriptors) const;
  [[nodiscard]] Deadline next_deadline() const;

  // A connection is known by its descriptor.
  void admit(int connection) { unauthenticated_.erase(connection); }
  // It has a moment to receive its last message.
  void expel(int connection);
  // A descriptor of the caller's own for it. Empty if it has closed, or if there is none to be had.
  [[nodiscard]] Descriptor pin(int connection) const;

 private:
  void check_keys();
  void arrived(int connection);
  [[nodiscard]] bool is_ours(int socket) const;
  void cut_off(int connection) const;

  Key server_key_{};
  Key admitted_key_;
  Seconds patience_;
  std::vector<TcpEndpoint> endpoints_;
  zmq::socket_t key_requests_;
  Monitor monitor_;
  std::map<int, Deadline> unauthenticated_;
};

}  // namespace sluice::control
