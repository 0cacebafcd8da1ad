#pragma once

#include <list>

#include "dataplane/connection/handshake.hpp"
#include "dataplane/connection/reactor.hpp"
#include "dataplane/connection/socket.hpp"

namespace sluice::dataplane {

// Reaches a writer's Acceptor. It tries all endpoints side by side and keeps the first on which the
// handshake ends well, so one that drops packets or leads to a stranger delays nothing.
class Connector {
 public:
  // Exactly one of these is called, once, perhaps from within dial.
  struct Handlers {
    std::function<void(base::Descriptor, const SocketAddress&, const Session&)> connected;
    std::function<void(const Failure&)> failed;
  };

  Connector(Reactor& reactor, const plugin::Config& config, const Identity& writer,
            Handlers handlers);
  ~Connector();

  void dial(const std::vector<SocketAddress>& endpoints,
            const std::optional<SocketAddress>& proxy = std::nullopt);
  // The shorter of the handshake's two, once it has ended well. It includes the way beyond a proxy.
  [[nodiscard]] Clock::duration round_trip() const { return round_trip_; }
  // How each endpoint has fared so far.
  [[nodiscard]] std::string account() const;

 private:
  class Attempt;

  void succeed(base::Descriptor socket, SocketAddress endpoint, Session session);
  void give_up_if_all_failed();
  void give_up(const std::string& headline);
  void tick();

  Reactor& reactor_;
  const plugin::Config& config_;
  Identity writer_;
  Handlers handlers_;
  std::optional<SocketAddress> proxy_;
  Clock::duration round_trip_{};
  std::list<Attempt> attempts_;
  std::optional<Timer> clock_;
  int ticks_ = 0;
};

}  // namespace sluice::dataplane
