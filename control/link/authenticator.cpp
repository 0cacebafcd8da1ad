#include "control/link/authenticator.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <algorithm>

#include "base/limits.hpp"
#include "base/random.hpp"

namespace sluice::control {
namespace {

template <class Connections>
auto first_due(Connections& connections) {
  return std::ranges::min_element(connections, {}, [](const auto& each) { return each.second; });
}

}  // namespace

Authenticator::Authenticator(zmq::context_t& context, zmq::socket_t& socket, const Key& secret,
                             Seconds patience)
    : admitted_key_(public_key(secret)),
      patience_(patience),
      monitor_(context, socket, ZMQ_EVENT_ACCEPTED | ZMQ_EVENT_DISCONNECTED) {
  // CURVE alone would take any client key. ZeroMQ asks about each at this address (RFC 27).
  zmq_call("secure the control link", [&] {
    key_requests_ = zmq::socket_t(context, zmq::socket_type::rep);
    key_requests_.set(zmq::sockopt::linger, 0);
    key_requests_.bind("inproc://zeromq.zap.01");
    socket.set(zmq::sockopt::zap_domain, "sluice");
    socket.set(zmq::sockopt::curve_server, true);
  });
  Key server_secret{};
  fill_random(server_secret);
  set_key(socket, ZMQ_CURVE_SECRETKEY, server_secret);
  server_key_ = public_key(server_secret);
}

void Authenticator::service(FunctionRef<void(int)> closed) {
  check_keys();
  while (const auto event = monitor_.next()) {
    if (event->kind == ZMQ_EVENT_ACCEPTED) {
      arrived(event->value);
    } else if (event->kind == ZMQ_EVENT_DISCONNECTED) {
      unauthenticated_.erase(event->value);
      closed(event->value);
    }
  }
  // The oldest go first, so that a crowd of silent connections cannot lock a reader out.
  while (unauthenticated_.size() > most_unauthenticated || next_deadline() <= Clock::now()) {
    const auto oldest = first_due(unauthenticated_);
    cut_off(oldest->first);
    unauthenticated_.erase(oldest);
  }
}

// ZeroMQ accepts whatever comes. A few may stay in the reserve, for long enough to be told why they
// are not wanted. The others come again.
void Authenticator::arrived(int connection) {
  const DescriptorReserve reserve;
  const auto in_reserve = [&](const auto& each) { return reserve.holds(each.first); };
  if (!reserve.holds(connection))
    unauthenticated_[connection] = deadline_after(patience_);
  else if (std::cmp_less_equal(std::ranges::count_if(unauthenticated_, in_reserve),
                               reserve.size / 4))
    unauthenticated_[connection] = deadline_after(std::min(patience_, Seconds(2)));
  else
    cut_off(connection);
}

void Authenticator::watch(std::vector<pollfd>& descriptors) const {
  descriptors.push_back(readable(key_requests_));
  descriptors.push_back(monitor_.descriptor());
}

Deadline Authenticator::next_deadline() const {
  return unauthenticated_.empty() ? never : first_due(unauthenticated_)->second;
}

void Authenticator::expel(int connection) {
  Deadline& due = unauthenticated_.try_emplace(connection, never).first->second;
  due = std::min(due, deadline_after(Seconds(0.1)));
}

void Authenticator::check_keys() {
  enum { version, request_id, domain, address, routing_id, mechanism, client_key, part_count };
  const auto text = [](std::string_view part) { return std::as_bytes(std::span(part)); };
  for (std::vector<zmq::message_t> request; receive(key_requests_, request);) {
    const bool admitted =
        request.size() == part_count && same_bytes(view(request[client_key]), admitted_key_);
    // If the client has gone, so has the need for an answer.
    for (const ByteView part : {text("1.0"), view(request.at(request_id)),
                                text(admitted ? "200" : "400"), text(""), text("")})
      send_part(key_requests_, {part}, true);
    send_part(key_requests_, {});
  }
}

// ZeroMQ may have closed the descriptor by now, and the application may have been given its number.
bool Authenticator::is_ours(int socket) const {
  return std::ranges::count(endpoints_, local_port(socket), &TcpEndpoint::port) > 0;
}

Descriptor Authenticator::pin(int connection) const {
  // Closing a copy of a file's descriptor would drop the application's locks on it.
  Descriptor pinned(is_ours(connection) ? fcntl(connection, F_DUPFD_CLOEXEC, 0) : -1);
  return is_ours(pinned.get()) ? std::move(pinned) : Descriptor();
}

// ZeroMQ has no call for this.
void Authenticator::cut_off(int connection) const {
  const Descriptor pinned = pin(connection);
  if (const int socket = pinned ? pinned.get() : connection; is_ours(socket))
    shutdown(socket, SHUT_RDWR);
}

}  // namespace sluice::control
