// What both ends of the control link need from ZeroMQ. No call here blocks, or minds a signal.
#pragma once

#include <optional>
#include <zmq.hpp>

#include "control/rendezvous/contact.hpp"
#include "runtime/failure.hpp"
#include "runtime/wait.hpp"

namespace sluice::control {

// Runs `call`, again if a signal interrupts it, and turns ZeroMQ's errors into the library's.
template <class Call>
auto zmq_call(std::string_view action, Call call, ErrorCode otherwise = ErrorCode::internal) {
  for (;;) try {
      return call();
    } catch (const zmq::error_t& error) {
      if (error.num() != EINTR) fail_system(action, error.num(), otherwise);
    }
}

// ZeroMQ aborts the process if it cannot start its two threads or make their descriptors.
constexpr int descriptors_for_a_link = 16;
zmq::context_t open_context();

// A socket that holds up nobody when it closes, and queues without limit. ZeroMQ's heartbeats are
// off, since they take a slow message or a suspension for a death.
zmq::socket_t open_link(zmq::context_t& context, zmq::socket_type type, Seconds peer_timeout);

// Closing the socket will wait this long for what it has not sent yet.
void set_linger(zmq::socket_t& socket, std::chrono::milliseconds linger);

Key public_key(const Key& secret);
void set_key(zmq::socket_t& socket, int option, const Key& key);

// False if the socket cannot take the part: it has no such peer.
bool send_part(zmq::socket_t& socket, std::initializer_list<ByteView> pieces, bool more = false);
// Replaces `parts` with the next message's. False if there is none.
bool receive(zmq::socket_t& socket, std::vector<zmq::message_t>& parts);
bool has_message(const zmq::socket_t& socket);

inline ByteView view(const zmq::message_t& part) { return {part.data<std::byte>(), part.size()}; }

// Edge-triggered: it says nothing of what arrived before the socket's last use, so that use must be
// a receive that found nothing.
pollfd readable(const zmq::socket_t& socket);

// What happens to a socket's connections.
class Monitor {
 public:
  struct Event {
    std::uint16_t kind;
    std::int32_t value;
  };

  // The socket outlives the monitor.
  Monitor(zmq::context_t& context, zmq::socket_t& socket, int events);
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;
  ~Monitor();

  std::optional<Event> next();
  [[nodiscard]] pollfd descriptor() const { return readable(events_); }

 private:
  zmq::socket_t& watched_;
  zmq::socket_t events_;
  std::vector<zmq::message_t> parts_;
};

}  // namespace sluice::control
