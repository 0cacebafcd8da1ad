#include "control/link/server_link.hpp"

#include <unistd.h>

namespace sluice::control {
namespace {

Contact new_identity() {
  Contact contact{.run = random_name(), .host = host_name(), .pid = getpid()};
  fill_random(contact.secret);
  return contact;
}

}  // namespace

Switchboard::Switchboard(const std::string& interface, Seconds peer_timeout, bool use_rings)
    : socket_(open_link(context_, zmq::socket_type::router, peer_timeout,
                        wire::largest_message_to_writer)),
      contact_(new_identity()),
      gatekeeper_(context_, socket_, contact_.secret, peer_timeout) {
  contact_.server_key = gatekeeper_.server_key();
  contact_.endpoints = listen_on(interface, [this](const Endpoint& endpoint) {
    const auto bind = [&] {
      socket_.set(zmq::sockopt::router_mandatory, true);
      socket_.set(zmq::sockopt::backlog, 1024);
      socket_.set(zmq::sockopt::ipv6, endpoint.is_ipv6());
      socket_.bind(endpoint.url());
      return Endpoint::from_url(socket_.get(zmq::sockopt::last_endpoint)).port;
    };
    return zmq_call("listen on " + endpoint.address, bind, ErrorCode::unreachable);
  });
  for (const Endpoint& endpoint : contact_.endpoints)
    uninherited_.emplace_back(endpoint.address, endpoint.port);
  gatekeeper_.guard(contact_.endpoints);
  if (use_rings) door_.emplace();
}

void Switchboard::send(SessionId session, ByteView message) {
  Line& line = lines_.at(session);
  line.channel.send(message, /*urgent=*/false, [&](ByteView number, ByteView rest) {
    send_frame(line, {number, rest});
  });
}

void Switchboard::hang_up(SessionId session) { lines_.at(session).hung_up = true; }

std::optional<RingTicket> Switchboard::admit(SessionId session) {
  Line& line = lines_.at(session);
  // Its connection's arrival must be on record before it can be struck off.
  watch_gate();
  gatekeeper_.admit(line.connection);
  if (!door_) return std::nullopt;
  fill_random(line.ring_token.emplace());
  return RingTicket{door_->name(), *line.ring_token};
}

void Switchboard::catch_up(Inlet& inlet) {
  do {
    for (auto& [session, line] : lines_) take_in(inlet, session, line, std::nullopt);
    while (socket_used_) receive_frames(inlet);
  } while (sweep(inlet));
}

Deadline Switchboard::service(Inlet& inlet, std::vector<pollfd>& descriptors) {
  watch_gate();
  if (door_) door_->answer([this](const Key& token, Ring ring) { attach(token, std::move(ring)); });
  for (auto& [session, line] : lines_)
    if (Ring* ring = line.channel.ring()) ring->quiet_bell();
  if (next_roll_call_ <= Clock::now()) call_roll();
  socket_used_ = true;
  catch_up(inlet);

  descriptors.push_back(readable(socket_));
  gatekeeper_.watch(descriptors);
  if (door_) door_->watch(descriptors);
  for (auto& [session, line] : lines_)
    if (const Ring* ring = line.channel.ring()) descriptors.push_back({ring->bell(), POLLIN, 0});
  return std::min(next_roll_call_, gatekeeper_.next_deadline());
}

void Switchboard::set_asleep(bool asleep) {
  asleep_ = asleep;
  for (auto& [session, line] : lines_)
    if (Ring* ring = line.channel.ring()) ring->set_asleep(asleep);
}

void Switchboard::watch_gate() {
  if (!gatekeeper_.service()) return;
  roll_call_interval_ = {};
  next_roll_call_ = Clock::now();
}

void Switchboard::receive_frames(Inlet& inlet) {
  socket_used_ = false;
  while (receive(socket_, parts_)) {
    auto found = by_routing_id_.find(parts_.front().to_string_view());
    if (found == by_routing_id_.end()) {
      found = by_routing_id_.emplace(parts_.front().to_string(), ++last_session_).first;
      lines_.emplace(last_session_, Line{found->first, parts_.back().get(ZMQ_SRCFD)});
    }
    take_in(inlet, found->second, lines_.at(found->second),
            parts_.size() == 2 ? view(parts_.back()) : ByteView());
  }
}

void Switchboard::take_in(Inlet& inlet, SessionId session, Line& line,
                          std::optional<ByteView> frame) {
  const auto deliver = [&](ByteView message) {
    if (!line.hung_up) inlet.received(session, message);
  };
  if (line.hung_up) return;
  try {
    if (frame)
      line.channel.frame_arrived(*frame, deliver);
    else
      line.channel.drain_ring(deliver);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::protocol) throw;
    if (!line.hung_up) inlet.lost(session, error.what());
    line.hung_up = true;
    gatekeeper_.expel(line.connection);
  }
}

void Switchboard::send_frame(Line& line, std::initializer_list<ByteView> pieces) {
  socket_used_ = true;
  if (!send_part(socket_, {std::as_bytes(std::span(line.routing_id))}, true) ||
      !send_part(socket_, pieces))
    line.fault = "its connection closed, or it was silent for PeerTimeoutSecs";
}

// Removes the lines that are over. Returns whether that may have led to more work.
bool Switchboard::sweep(Inlet& inlet) {
  for (auto each = lines_.begin(); each != lines_.end(); ++each) {
    auto& [session, line] = *each;
    if (!line.hung_up && line.fault.empty()) continue;
    // Its last words may be a release, or a goodbye.
    take_in(inlet, session, line, std::nullopt);
    if (!line.hung_up) inlet.lost(session, line.fault);
    by_routing_id_.erase(line.routing_id);
    lines_.erase(each);
    return true;
  }
  return false;
}

// ZeroMQ tells that a connection has closed, but not whose. Sending tells whose, though only a
// little later, so the roll is called again at growing intervals.
void Switchboard::call_roll() {
  for (auto& [session, line] : lines_) send_frame(line, {});
  roll_call_interval_ = std::clamp<Clock::duration>(
      2 * roll_call_interval_, std::chrono::milliseconds(1), std::chrono::minutes(1));
  next_roll_call_ = Clock::now() + roll_call_interval_;
}

void Switchboard::attach(const Key& token, Ring ring) {
  for (auto& [session, line] : lines_) {
    if (line.ring_token != token) continue;
    line.ring_token.reset();
    ring.set_asleep(asleep_);
    return line.channel.use(std::move(ring));
  }
}

}  // namespace sluice::control
