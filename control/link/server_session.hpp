// What the writer keeps of one reader or observer, from one of its connections to the next.
#pragma once

#include "control/link/ordered_channel.hpp"
#include "control/link/pulse.hpp"

namespace sluice::control {

struct AcceptedConnection {
  // How long a reader gets to come back, now that this has closed. The writer cannot ask whether it
  // lives, since only readers open connections.
  [[nodiscard]] Seconds grace() const;

  std::string routing_id;
  int descriptor = -1;  // ZeroMQ's, which may be another connection's once this is `closing`
  Descriptor pinned{};  // the same socket, kept to learn how it ended
  bool is_direct = false;
  bool through_proxy = false;
  bool is_in_use = false;  // A reader may give up a new connection before it hears the answer.
  bool closing = false;
  bool closed = false;
};

struct ServerSession {
  Key name;
  Pulse pulse;
  std::optional<AcceptedConnection> connection{};
  OrderedChannel channel{wire::largest_message_to_writer};
  std::optional<Key> ring_token{};
  std::uint64_t receipt_requested_at = 0;
  bool hung_up = false;
};

// Why the session is lost, if it is.
std::optional<std::string> cause_of_loss(ServerSession& session);

}  // namespace sluice::control
