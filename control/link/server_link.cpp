#include "control/link/server_link.hpp"

#include <unistd.h>

#include "base/network.hpp"
#include "base/random.hpp"

namespace sluice::control {
namespace {

Contact new_identity() {
  Contact contact{.run = random_name(), .host = host_name(), .pid = getpid()};
  fill_random(contact.secret);
  return contact;
}

}  // namespace

ServerLink::ServerLink(const std::string& interface, Seconds peer_timeout, bool use_rings)
    : socket_(open_link(context_, zmq::socket_type::router, peer_timeout,
                        wire::largest_message_to_writer)),
      contact_(new_identity()),
      authenticator_(context_, socket_, contact_.secret, peer_timeout) {
  contact_.server_key = authenticator_.server_key();
  contact_.endpoints = listen_on(interface, [this](const TcpEndpoint& endpoint) {
    const auto bind = [&] {
      socket_.set(zmq::sockopt::router_mandatory, true);
      socket_.set(zmq::sockopt::backlog, 1024);
      socket_.set(zmq::sockopt::ipv6, endpoint.is_ipv6());
      socket_.bind(endpoint.url());
      return TcpEndpoint::from_url(socket_.get(zmq::sockopt::last_endpoint)).port;
    };
    return zmq_call("listen on " + endpoint.address, bind, ErrorCode::unreachable);
  });
  for (const TcpEndpoint& endpoint : contact_.endpoints)
    uninherited_.emplace_back(endpoint.address, endpoint.port);
  authenticator_.guard(contact_.endpoints);
  if (use_rings) ring_listener_.emplace();
}

void ServerLink::send(SessionId id, ByteView message) {
  Session& session = sessions_.at(id);
  session.channel.send(message, /*urgent=*/false, [&](ByteView number, ByteView rest) {
    send_frame(session, {number, rest});
  });
}

void ServerLink::hang_up(SessionId id) { sessions_.at(id).hung_up = true; }

std::optional<RingTicket> ServerLink::admit(SessionId id) {
  Session& session = sessions_.at(id);
  // Its connection's arrival must be on record before it can be struck off.
  track_connections();
  authenticator_.admit(session.connection);
  if (!ring_listener_) return std::nullopt;
  fill_random(session.ring_token.emplace());
  return RingTicket{ring_listener_->name(), *session.ring_token};
}

void ServerLink::catch_up(SessionHandler& handler) {
  do {
    for (auto& [id, session] : sessions_) take_in(handler, id, session, std::nullopt);
    while (socket_used_) receive_frames(handler);
  } while (sweep(handler));
}

Deadline ServerLink::service(SessionHandler& handler, std::vector<pollfd>& descriptors) {
  track_connections();
  if (ring_listener_)
    ring_listener_->answer([this](const Key& token, Ring ring) { attach(token, std::move(ring)); });
  for (auto& [id, session] : sessions_)
    if (Ring* ring = session.channel.ring()) ring->quiet_bell();
  if (next_ping_ <= Clock::now()) ping_sessions();
  socket_used_ = true;
  catch_up(handler);

  descriptors.push_back(readable(socket_));
  authenticator_.watch(descriptors);
  if (ring_listener_) ring_listener_->watch(descriptors);
  for (auto& [id, session] : sessions_)
    if (const Ring* ring = session.channel.ring()) descriptors.push_back({ring->bell(), POLLIN, 0});
  return std::min(next_ping_, authenticator_.next_deadline());
}

void ServerLink::set_asleep(bool asleep) {
  asleep_ = asleep;
  for (auto& [id, session] : sessions_) session.channel.set_asleep(asleep);
}

void ServerLink::track_connections() {
  if (!authenticator_.service()) return;
  ping_interval_ = {};
  next_ping_ = Clock::now();
}

void ServerLink::receive_frames(SessionHandler& handler) {
  socket_used_ = false;
  while (receive(socket_, parts_)) {
    auto found = by_routing_id_.find(parts_.front().to_string_view());
    if (found == by_routing_id_.end()) {
      found = by_routing_id_.emplace(parts_.front().to_string(), ++last_session_).first;
      sessions_.emplace(last_session_, Session{found->first, parts_.back().get(ZMQ_SRCFD)});
    }
    take_in(handler, found->second, sessions_.at(found->second),
            parts_.size() == 2 ? view(parts_.back()) : ByteView());
  }
}

void ServerLink::take_in(SessionHandler& handler, SessionId id, Session& session,
                         std::optional<ByteView> frame) {
  const auto deliver = [&](ByteView message) {
    if (!session.hung_up) handler.received(id, message);
  };
  if (session.hung_up) return;
  try {
    if (frame)
      session.channel.frame_arrived(*frame, deliver);
    else
      session.channel.drain_ring(deliver);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::protocol) throw;
    if (!session.hung_up) handler.lost(id, error.what());
    session.hung_up = true;
    authenticator_.expel(session.connection);
  }
}

void ServerLink::send_frame(Session& session, std::initializer_list<ByteView> pieces) {
  socket_used_ = true;
  if (!send_part(socket_, {std::as_bytes(std::span(session.routing_id))}, true) ||
      !send_part(socket_, pieces))
    session.fault = "its connection closed, or it was silent for PeerTimeoutSecs";
}

// Removes the sessions that are over. Returns whether that may have led to more work.
bool ServerLink::sweep(SessionHandler& handler) {
  for (auto each = sessions_.begin(); each != sessions_.end(); ++each) {
    auto& [id, session] = *each;
    if (!session.hung_up && session.fault.empty()) continue;
    // Its last words may be a release, or a goodbye.
    take_in(handler, id, session, std::nullopt);
    if (!session.hung_up) handler.lost(id, session.fault);
    by_routing_id_.erase(session.routing_id);
    sessions_.erase(each);
    return true;
  }
  return false;
}

// ZeroMQ tells that a connection has closed, but not whose. Sending tells whose, though only a
// little later, so they are pinged again at growing intervals.
void ServerLink::ping_sessions() {
  for (auto& [id, session] : sessions_) send_frame(session, {});
  ping_interval_ = std::clamp<Clock::duration>(2 * ping_interval_, std::chrono::milliseconds(1),
                                               std::chrono::minutes(1));
  next_ping_ = Clock::now() + ping_interval_;
}

void ServerLink::attach(const Key& token, Ring ring) {
  for (auto& [id, session] : sessions_) {
    if (session.ring_token != token) continue;
    session.ring_token.reset();
    ring.set_asleep(asleep_);
    return session.channel.use(std::move(ring));
  }
}

}  // namespace sluice::control
