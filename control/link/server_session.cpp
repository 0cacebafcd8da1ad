#include "control/link/server_session.hpp"

#include "control/link/tcp_state.hpp"

namespace sluice::control {

Seconds AcceptedConnection::grace() const {
  const TcpState state = tcp_state(pinned.get());
  // In an outage, nobody could come back any sooner. A proxy's death looks like the reader's.
  if (!is_in_use || state.retransmitting || through_proxy) return Seconds::max();
  // A reader that lives never closes the connection that it uses.
  if (is_direct && state.closed_by_peer) return {};
  // A reset comes from the network, or from a reader that died with bytes unread. One that lives
  // notices within a beat, and then needs a knock and a handshake.
  return Seconds(1) + 10 * state.round_trip;
}

std::optional<std::string> cause_of_loss(ServerSession& session) {
  const Ring* ring = session.channel.ring();
  const bool ring_closed = ring != nullptr && ring->bell() < 0;
  if (!session.connection && (ring_closed || session.pulse.has_expired()))
    return "its connection closed";
  if (!session.pulse.has_expired()) return std::nullopt;
  return fmt::format("it was silent for PeerTimeoutSecs={}", session.pulse.timeout().count());
}

}  // namespace sluice::control
