#include "control/link/zeromq.hpp"

#include <sodium.h>

#include <algorithm>
#include <limits>

#include "control/link/frame.hpp"
#include "runtime/thread.hpp"

namespace sluice::control {
namespace {

int milliseconds(Seconds time) {
  return static_cast<int>(
      std::clamp<double>(1000 * time.count(), 1, std::numeric_limits<int>::max()));
}

}  // namespace

zmq::context_t open_context() {
  require_headroom(descriptors_for_a_link, /*threads=*/2);
  if (zmq_has("curve") == 0)
    fail(ErrorCode::internal, "this libzmq lacks CURVE security: use one built with libsodium");
  return zmq_call("start ZeroMQ", [] { return zmq::context_t(); });
}

zmq::socket_t open_link(zmq::context_t& context, zmq::socket_type type, Seconds peer_timeout) {
  return zmq_call("open the control link", [&] {
    zmq::socket_t socket(context, type);
    socket.set(zmq::sockopt::linger, 0);
    socket.set(zmq::sockopt::sndhwm, 0);
    socket.set(zmq::sockopt::rcvhwm, 0);
    socket.set(zmq::sockopt::maxmsgsize, std::int64_t{2 * largest_piece});
    socket.set(zmq::sockopt::handshake_ivl, milliseconds(peer_timeout));
    return socket;
  });
}

void set_linger(zmq::socket_t& socket, std::chrono::milliseconds linger) {
  zmq_call("close the control link",
           [&] { socket.set(zmq::sockopt::linger, milliseconds(linger)); });
}

Key public_key(const Key& secret) {
  Key key{};
  if (sodium_init() < 0 ||
      crypto_scalarmult_base(reinterpret_cast<unsigned char*>(key.data()),
                             reinterpret_cast<const unsigned char*>(secret.data())) != 0)
    fail(ErrorCode::internal, "libsodium cannot derive a public key");
  return key;
}

void set_key(zmq::socket_t& socket, int option, const Key& key) {
  if (zmq_setsockopt(socket.handle(), option, key.data(), key.size()) != 0)
    fail_system("set a CURVE key", zmq_errno());
}

bool send_part(zmq::socket_t& socket, std::initializer_list<ByteView> pieces, bool more) {
  std::size_t size = 0;
  for (const ByteView piece : pieces) size += piece.size();
  zmq::message_t part = zmq_call("send a message", [&] { return zmq::message_t(size); });
  auto* next = part.data<std::byte>();
  for (const ByteView piece : pieces) next = std::ranges::copy(piece, next).out;
  while (zmq_msg_send(part.handle(), socket.handle(), ZMQ_DONTWAIT | (more ? ZMQ_SNDMORE : 0)) <
         0) {
    if (zmq_errno() == EAGAIN || zmq_errno() == EHOSTUNREACH) return false;
    if (zmq_errno() != EINTR) fail_system("send a message", zmq_errno());
  }
  return true;
}

bool receive(zmq::socket_t& socket, std::vector<zmq::message_t>& parts) {
  constexpr std::size_t most_parts = 8;  // ZAP's messages have 7; the rest of a longer one is lost
  parts.clear();
  for (bool more = true; more;) {
    zmq::message_t part;
    if (!zmq_call("receive a message",
                  [&] { return socket.recv(part, zmq::recv_flags::dontwait); }))
      break;
    more = part.more();
    if (parts.size() < most_parts) parts.push_back(std::move(part));
  }
  return !parts.empty();
}

bool has_message(const zmq::socket_t& socket) {
  const int events = zmq_call("watch a socket", [&] { return socket.get(zmq::sockopt::events); });
  return (events & ZMQ_POLLIN) != 0;
}

pollfd readable(const zmq::socket_t& socket) {
  return {zmq_call("watch a socket", [&] { return socket.get(zmq::sockopt::fd); }), POLLIN, 0};
}

Monitor::Monitor(zmq::context_t& context, zmq::socket_t& socket, int events) : watched_(socket) {
  const std::string address = "inproc://monitor-" + random_name();
  zmq_call("watch the control link", [&] {
    events_ = zmq::socket_t(context, zmq::socket_type::pair);
    events_.set(zmq::sockopt::linger, 0);
    // ZeroMQ's thread would block on a full queue of events. No limit takes effect only if this
    // end connects after the other has bound.
    events_.set(zmq::sockopt::rcvhwm, 0);
  });
  while (zmq_socket_monitor(socket.handle(), address.c_str(), events) != 0)
    if (zmq_errno() != EINTR) fail_system("watch the control link", zmq_errno());
  zmq_call("watch the control link", [&] { events_.connect(address); });
}

// For the same reason, the events stop before their receiver goes.
Monitor::~Monitor() { zmq_socket_monitor(watched_.handle(), nullptr, 0); }

std::optional<Monitor::Event> Monitor::next() {
  if (!receive(events_, parts_)) return std::nullopt;
  const ByteView event = view(parts_.front());
  return Event{load<std::uint16_t>(event), load<std::int32_t>(event.subspan(2))};
}

}  // namespace sluice::control
