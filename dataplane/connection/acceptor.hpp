#pragma once

#include <list>

#include "dataplane/connection/handshake.hpp"
#include "dataplane/connection/reactor.hpp"

namespace sluice::dataplane {

// A writer's front door: accepts connections, and hands on those that prove the secret.
//
// The others wait in a lobby of fixed size, for a limited time. When it is full, a newcomer takes
// the place of a visitor that has dawdled, or else is refused at once. Whoever is sent away for
// want of room or time is told to come again, so a crowd of honest readers gets in by turns.
class Gate {
 public:
  static constexpr std::size_t lobby_size = 256;
  static constexpr std::chrono::milliseconds longest_visit{5000};

  using Admit = std::function<void(Descriptor)>;

  Gate(Reactor& reactor, plugin::Config config, const Protocol& protocol, Admit admit);

  [[nodiscard]] const Identity& identity() const { return identity_; }
  // Takes a socket that listens.
  void watch(Descriptor listener);

 private:
  struct Visitor {
    Clock::time_point arrival = Clock::now();
    std::optional<Channel> channel;
    Incoming<Hello> hello;
    Incoming<Proof> proof;
    std::optional<Proof> expected;
  };
  using Place = std::list<Visitor>::iterator;

  void accept_from(Channel& listener);
  bool accept_one(int listener);
  bool accept_without_descriptors(int listener);
  bool evict_dawdler();
  void seat(Descriptor socket);
  void attend(Place visitor);
  bool hear_hello(Visitor& visitor);
  bool hear_proof(Visitor& visitor);
  void dismiss_oldest();
  void dismiss_overdue();
  void refuse(int socket, Verdict verdict) const;

  Reactor& reactor_;
  plugin::Config config_;
  Identity identity_;
  Admit admit_;
  Clock::duration patience_;
  Descriptor spare_;  // Given up to tell a reader that there are no others left.
  bool warned_ = false;
  std::list<Channel> listeners_;
  std::list<Visitor> lobby_;  // Oldest first.
  Timer overdue_;
  Timer resume_;
};

}  // namespace sluice::dataplane
