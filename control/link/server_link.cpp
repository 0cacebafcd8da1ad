#include "control/link/server_link.hpp"

#include <unistd.h>

#include "base/limits.hpp"
#include "base/network.hpp"
#include "base/random.hpp"
#include "base/system_error.hpp"

namespace sluice::control {
namespace {

Contact new_identity() {
  Contact contact{.run = random_name(), .host = host_name(), .pid = getpid()};
  fill_random(contact.secret);
  return contact;
}

ByteView as_body(std::string_view text) { return std::as_bytes(std::span(text)); }

}  // namespace

ServerLink::ServerLink(const std::string& interface, const PortRange& ports, Seconds peer_timeout,
                       bool use_rings, const Log& log)
    : log_(log),
      peer_timeout_(peer_timeout),
      socket_(open_link(context_, zmq::socket_type::router, peer_timeout)),
      contact_(new_identity()),
      authenticator_(context_, socket_, contact_.secret, peer_timeout) {
  contact_.server_key = authenticator_.server_key();
  contact_.endpoints = listen_on(interface, ports, [this](const TcpEndpoint& endpoint) {
    const auto bind = [&]() -> std::optional<std::uint16_t> {
      socket_.set(zmq::sockopt::router_mandatory, true);
      socket_.set(zmq::sockopt::backlog, 1024);
      socket_.set(zmq::sockopt::ipv6, endpoint.is_ipv6());
      if (zmq_bind(socket_.handle(), endpoint.url().c_str()) != 0) {
        if (zmq_errno() == EADDRINUSE) return std::nullopt;
        throw zmq::error_t();
      }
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
  session.channel.send(message, /*urgent=*/false, [&](const FrameHeader& header, ByteView body) {
    send_frame(session, header, body);
  });
}

void ServerLink::hang_up(SessionId id) { sessions_.at(id).hung_up = true; }

std::optional<RingTicket> ServerLink::admit(SessionId id) {
  Session& session = sessions_.at(id);
  if (session.connection && !session.connection->closing)
    authenticator_.admit(session.connection->descriptor);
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
  std::erase_if(descriptors, [](const pollfd& each) { return each.revents == 0; });
  for (auto& [id, session] : sessions_)
    if (Ring* ring = session.channel.ring();
        ring != nullptr && std::ranges::count(descriptors, ring->bell(), &pollfd::fd) > 0)
      ring->quiet_bell();
  if (ring_listener_)
    ring_listener_->answer([this](const Key& token, Ring ring) { attach(token, std::move(ring)); },
                           descriptors_to_spare());
  receive_frames(handler);
  if (next_tick_ <= Clock::now()) keep_time();
  catch_up(handler);

  descriptors.assign({readable(socket_)});
  authenticator_.watch(descriptors);
  if (ring_listener_) ring_listener_->watch(descriptors);
  for (auto& [id, session] : sessions_)
    if (const Ring* ring = session.channel.ring()) descriptors.push_back({ring->bell(), POLLIN, 0});
  return std::min(next_tick_, authenticator_.next_deadline());
}

void ServerLink::set_asleep(bool asleep) {
  asleep_ = asleep;
  for (auto& [id, session] : sessions_) session.channel.set_asleep(asleep);
}

bool ServerLink::has_delivered(SessionId id) {
  Session& session = sessions_.at(id);
  // Within a host, there is no outage to fear.
  if (session.channel.is_acknowledged() || session.channel.ring() != nullptr) return true;
  if (std::exchange(session.receipt_requested_at, session.channel.sent()) != session.channel.sent())
    send_frame(session, session.channel.header(FrameKind::receipt_request));
  return false;
}

void ServerLink::close(std::chrono::milliseconds linger) {
  set_linger(socket_, linger);
  for (auto& [id, session] : sessions_)
    send_frame(session, session.channel.header(FrameKind::dismissal), as_body("has closed"));
}

// Each reader may yet need one for its data, and by then the writer may have taken some itself.
std::uint64_t ServerLink::descriptors_to_spare() const {
  return sessions_.size() + DescriptorReserve().size / 2;
}

void ServerLink::track_connections() {
  authenticator_.service([this](int descriptor) {
    for (auto& [id, session] : sessions_) {
      if (!session.connection || session.connection->descriptor != descriptor) continue;
      session.connection->closing = true;
      next_tick_ = Clock::now();
      probe_pause_ = Seconds(0.0005);
    }
  });
}

void ServerLink::receive_frames(SessionHandler& handler) {
  while (receive(socket_, parts_)) {
    const ByteView frame = parts_.size() == 2 ? view(parts_.back()) : ByteView();
    const auto found = by_routing_id_.find(parts_.front().to_string_view());
    if (found == by_routing_id_.end()) {
      meet(handler, {parts_.front().to_string(), parts_.back().get(ZMQ_SRCFD)}, frame);
      continue;
    }
    Session& session = sessions_.at(found->second);
    session.connection->is_in_use = true;
    session.pulse.heard();
    take_in(handler, found->second, session, frame);
  }
  socket_used_ = false;
}

void ServerLink::meet(SessionHandler& handler, AcceptedConnection connection,
                      ByteView first_frame) {
  // Its arrival must be on record before it can be struck off.
  track_connections();
  const int descriptor = connection.descriptor;
  try {
    // Any other frame is a late one, from a connection that has been given up.
    const Frame frame(first_frame);
    if (frame.header.kind == FrameKind::open) return open(std::move(connection), frame.greeting());
    if (frame.header.kind == FrameKind::resume) resume(handler, std::move(connection), frame);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::protocol) throw;
    log_(Log::info, "dropped a connection: {}", error.what());
    authenticator_.expel(descriptor);
  }
}

void ServerLink::open(AcceptedConnection connection, const Greeting& greeting) {
  connection.pinned = authenticator_.pin(connection.descriptor);
  const int highest = std::max(connection.descriptor, connection.pinned.get());
  if (DescriptorReserve().holds(highest + descriptors_to_spare())) {
    const std::string advice = shortage_advice(EMFILE);
    log_(std::exchange(warned_of_descriptors_, true) ? Log::info : Log::warning,
         "turned a reader away: {}", advice);
    return turn_away(connection, FrameKind::refusal,
                     fmt::format("(pid {} on {}) has no room for another reader: {}", contact_.pid,
                                 contact_.host, advice));
  }
  sessions_.emplace(++last_session_, Session{greeting.session, Pulse(peer_timeout_)});
  accept(last_session_, std::move(connection), greeting);
}

void ServerLink::resume(SessionHandler& handler, AcceptedConnection connection,
                        const Frame& frame) {
  const Greeting greeting = frame.greeting();
  const auto found = std::ranges::find_if(sessions_, [&](const auto& each) {
    return each.second.name == greeting.session && !each.second.hung_up;
  });
  if (found == sessions_.end())
    return turn_away(connection, FrameKind::dismissal,
                     "has evicted this reader, whose connection closed or was silent for its "
                     "PeerTimeoutSecs");
  auto& [id, session] = *found;
  disconnect(session);
  authenticator_.admit(connection.descriptor);
  if (session.channel.ring() == nullptr)
    connection.pinned = authenticator_.pin(connection.descriptor);
  accept(id, std::move(connection), greeting);
  take_in(handler, id, session, view(parts_.back()));
  session.channel.resend([this, &to = session](const FrameHeader& header, ByteView body) {
    send_frame(to, header, body);
  });
}

void ServerLink::accept(SessionId id, AcceptedConnection connection, const Greeting& greeting) {
  Session& session = sessions_.at(id);
  connection.through_proxy = greeting.port == 0;
  connection.is_direct = peer_port(connection.descriptor) == greeting.port;
  by_routing_id_.emplace(connection.routing_id, id);
  session.connection = std::move(connection);
  session.pulse.heard();
  session.pulse.agree_on(greeting.beat_microseconds);
  next_tick_ = std::min(next_tick_, deadline_after(session.pulse.tick()));
  send_frame(session, session.channel.header(FrameKind::accept),
             bytes_of(Greeting{session.name, session.pulse.beat_microseconds(), 0}));
}

void ServerLink::turn_away(AcceptedConnection& connection, FrameKind kind,
                           std::string_view reason) {
  send_frame(connection, {kind, 0, 0}, as_body(reason));
  if (!connection.closed) authenticator_.expel(connection.descriptor);
}

void ServerLink::disconnect(Session& session) {
  if (!session.connection) return;
  const AcceptedConnection& connection = *session.connection;
  if (!connection.closing && !connection.closed) authenticator_.expel(connection.descriptor);
  by_routing_id_.erase(connection.routing_id);
  session.connection.reset();
}

void ServerLink::take_in(SessionHandler& handler, SessionId id, Session& session,
                         std::optional<ByteView> frame) {
  const auto deliver = [&](ByteView message) {
    if (!session.hung_up) handler.received(id, message);
  };
  if (session.hung_up) return;
  try {
    if (frame)
      session.channel.frame_arrived(Frame(*frame), deliver);
    else
      session.channel.drain_ring(deliver);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::protocol) throw;
    if (!session.hung_up) handler.lost(id, error.what());
    session.hung_up = true;
  }
}

void ServerLink::send_frame(Session& session, const FrameHeader& header, ByteView body) {
  session.pulse.spoke();
  if (session.connection) send_frame(*session.connection, header, body);
}

void ServerLink::send_frame(AcceptedConnection& connection, const FrameHeader& header,
                            ByteView body) {
  socket_used_ = true;
  connection.closed = connection.closed ||
                      !send_part(socket_, {as_body(connection.routing_id)}, true) ||
                      !send_part(socket_, {bytes_of(header), body});
}

void ServerLink::keep_time() {
  const Seconds passed = clock_.tick(Clock::now());
  next_tick_ = never;
  probe_pause_ = std::min(2 * probe_pause_, Pulse::longest_tick);
  for (auto& [id, session] : sessions_) {
    session.pulse.pass(passed);
    // ZeroMQ reports a close before it has handed over the last frames. Once it has, sending fails.
    const bool closing = session.connection && session.connection->closing;
    if (closing || session.pulse.must_speak())
      send_frame(session, session.channel.header(FrameKind::beat));
    const Seconds pause =
        closing ? std::min(probe_pause_, session.pulse.tick()) : session.pulse.tick();
    next_tick_ = std::min(next_tick_, deadline_after(pause, clock_.last_tick()));
  }
}

// Removes the connections and sessions that are over. Returns whether that may have led to more
// work.
bool ServerLink::sweep(SessionHandler& handler) {
  for (auto each = sessions_.begin(); each != sessions_.end(); ++each) {
    auto& [id, session] = *each;
    if (session.connection && session.connection->closed) {
      if (session.channel.ring() == nullptr)
        session.pulse.expire_within(session.connection->grace());
      disconnect(session);
    }
    const std::optional<std::string> cause = cause_of_loss(session);
    if (!session.hung_up && !cause) continue;
    // Its last words may be a release, or a goodbye.
    take_in(handler, id, session, std::nullopt);
    if (!session.hung_up) handler.lost(id, *cause);
    disconnect(session);
    sessions_.erase(each);
    return true;
  }
  return false;
}

void ServerLink::attach(const Key& token, Ring ring) {
  for (auto& [id, session] : sessions_) {
    if (session.ring_token != token) continue;
    session.ring_token.reset();
    ring.set_asleep(asleep_);
    if (session.connection) session.connection->pinned = {};  // The bell tells of a death.
    return session.channel.use(std::move(ring));
  }
}

}  // namespace sluice::control
