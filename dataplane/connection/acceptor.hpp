#pragma once

#include <list>

#include "dataplane/connection/handshake.hpp"
#include "dataplane/connection/reactor.hpp"
#include "dataplane/connection/socket.hpp"

namespace sluice::dataplane {

// Accepts a writer's connections, and hands on those that prove the secret.
//
// Until then they are pending: only so many, for a limited time. When there are that many, a new
// one takes the place of one that has been slow, or else is refused at once. Whoever is sent away
// for want of room or time is told to come again, so a crowd of honest readers gets in by turns.
class Acceptor {
 public:
  static constexpr std::size_t most_pending = 256;
  static constexpr std::chrono::milliseconds longest_handshake{5000};

  using Admit = std::function<void(base::Descriptor, const Session&)>;

  Acceptor(Reactor& reactor, plugin::Config config, const Protocol& protocol, Admit admit);

  [[nodiscard]] const Identity& identity() const { return identity_; }
  // Takes a socket that listens.
  void watch(base::Descriptor listener);

 private:
  struct PendingConnection {
    Clock::time_point arrival = Clock::now();
    std::optional<WatchedSocket> socket;
    Incoming<Hello> hello;
    Incoming<Proof> proof;
    std::optional<Proof> expected;
    Session session;
  };
  using Position = std::list<PendingConnection>::iterator;

  void accept_from(WatchedSocket& listener);
  bool accept_one(int listener);
  bool accept_without_descriptors(int listener);
  void turn_away(int socket);
  bool evict_slowest();
  void add_pending(base::Descriptor socket);
  void advance(Position connection);
  bool hear_hello(PendingConnection& connection);
  bool hear_proof(PendingConnection& connection);
  void dismiss_oldest();
  void dismiss_overdue();
  void refuse(int socket, ReplyCode code) const;

  Reactor& reactor_;
  plugin::Config config_;
  Identity identity_;
  Admit admit_;
  Clock::duration patience_;
  base::Descriptor spare_;  // Given up to tell a reader that there are no others left.
  bool warned_ = false;
  std::list<WatchedSocket> listeners_;
  std::list<PendingConnection> pending_;  // Oldest first.
  Timer overdue_;
  Timer resume_;
};

}  // namespace sluice::dataplane
