// A plain connection that is closed again, to learn whether it is a peer's host that refuses, and
// what a proxy has to say.
#pragma once

#include <poll.h>

#include "base/descriptor.hpp"
#include "base/socks.hpp"
#include "control/rendezvous/tcp_endpoint.hpp"

namespace sluice::control {

// A SOCKS5 server, if the way to the writer leads through one.
using Proxy = std::optional<IpPort>;

// It never blocks.
class Knock {
 public:
  enum class Outcome { pending, answered, refused, failed };

  Knock(const TcpEndpoint& endpoint, const Proxy& proxy);

  Outcome poll();
  // What to sleep on while it is pending.
  [[nodiscard]] pollfd descriptor() const { return {socket_.get(), awaited_, 0}; }
  // Why it was refused, or has failed.
  [[nodiscard]] const std::string& cause() const { return cause_; }
  // The errno behind that, if there is one.
  [[nodiscard]] int error() const { return error_; }

 private:
  void settle(int error);
  void negotiate();

  Descriptor socket_;
  std::optional<SocksClient> socks_;
  short awaited_ = POLLOUT;
  Outcome outcome_ = Outcome::pending;
  std::string cause_;
  int error_ = 0;
};

}  // namespace sluice::control
